"""Hudi histories about folders and timelines, written by Hudi 0.15."""

from recipes.hudi_common import NO_MDT, writer
from recipes.hudi_layouts_common import layouts
from recipes.samples import orders
from record import recipe

SESSION = {"formats": ["hudi"], "hudi": "0.15.0"}

bare = writer(NO_MDT)

RECIPES = [
    *layouts(6, "0.15.0"),
    recipe("hudi_v5_cow_downgraded", "A table in version 5, which Hudi reached by a downgrade, and left again by a write.",
           "Hudi 0.15.0 on Spark 3.5",
           [bare(orders(1, 6)), bare(orders(1, 1, "0")), "SET hoodie.metadata.enable=false",
            "CREATE TABLE $t USING hudi LOCATION '$path'", "CALL downgrade_table(table => '$t', to_version => 'FIVE')"],
           bare(orders(2, 2, "0"))),
]
