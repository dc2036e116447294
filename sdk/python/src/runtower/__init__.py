"""Watch, approve, stop and retry AI agents from Runtower."""

from ._approval import NotApproved
from ._connection import connect, flush, stream_text
from ._gate import requires_approval
from ._run import RunStopped, raise_if_stopped, run

__all__ = [
    "NotApproved",
    "RunStopped",
    "connect",
    "flush",
    "raise_if_stopped",
    "requires_approval",
    "run",
    "stream_text",
]
