"""The order of work, and the Prefect flows that follow it."""

import os

# A flow may run in a process that no command of ours started. Prefect reports usage from it unless this is set.
os.environ.setdefault("DO_NOT_TRACK", "1")
