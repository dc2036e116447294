"""The real server, the scripted model and agent processes, as the tests drive them."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
# No test waits this long unless it is failing.
PATIENCE_SECONDS = float(os.environ.get("RUNTOWER_TEST_PATIENCE", 90))
