"""Run a command, then print a last line with its exit code, wall seconds, CPU seconds and peak bytes.

Linux starts a child's peak memory at its parent's, so the parent must be this small process.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
wall = time.perf_counter() - start
unit = 1 if sys.platform == "darwin" else 1024
print(os.waitstatus_to_exitcode(status), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)
