"""Hudi histories in table version 8, written and read by Hudi 1.0, which merges a little differently from 1.1.

setup.sh does not fetch this release. Add org.apache.hudi:hudi-spark3.5-bundle_2.12:1.0.2 to the jars first.
"""

from recipes.hudi_merging import ONE_BUCKET, ORDERINGS, PAYLOADS, payload_steps
from record import Recipe, recipe

SESSION = {"formats": ["hudi"], "hudi": "1.0.2"}


def case(name: str, about: str, payload: str, ordered_by: str = "") -> Recipe:
    # 1.0 fails to read a key that returns after a delete without an ordering value.
    steps = payload_steps(payload, ONE_BUCKET, ordered_by=ordered_by, hard_deletes=False)
    return recipe(f"hudi_v8_mor_1_0_{name}", about, "Hudi 1.0.2 on Spark 3.5", *steps, probe="id n a")


RECIPES = [case(f"payload_{name}", f"{PAYLOADS[name]}: stale updates, gaps, deletes and keys that return.", name)
           for name in ("event_time", "partial", "dms", "mysql", "postgres")]
RECIPES.append(case("ordered_by_string", "Stale updates and deletes, ordered by a string.", "default", ORDERINGS["string"]))
