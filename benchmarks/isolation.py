"""Importing this keeps the process, and the programs that it starts, away from its user's home and servers.

Import it before synthgate: Prefect reads its settings, and makes its own home, as it is imported. The tests use it too.
"""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

PREFIXES = ("SYNTHGATE_", "PREFECT_", "DASK_", "GX_", "OTEL_", "PG")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")

SCRATCH = Path(tempfile.mkdtemp(prefix="synthgate-"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

for name in list(os.environ):
    if name.upper().startswith(PREFIXES) or name.upper() in PROXIES:  # Prefect and httpx take any case
        del os.environ[name]
os.environ.update(
    PREFECT_HOME=str(SCRATCH / "prefect"),  # which is also where Prefect looks for profiles.toml
    XDG_STATE_HOME=str(SCRATCH / "state"),
)
