"""Runtower on a scratch PostgreSQL with its default settings. The database's CPU and disk count as the server's."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from servers import Runtower

TICKS = os.sysconf("SC_CLK_TCK")
SCRIPT = Path(__file__).resolve().parent.parent / "scripts" / "postgres"


class OnPostgres(Runtower):
    def __init__(self, data: Path) -> None:
        super().__init__(data)
        self.cluster = tempfile.TemporaryDirectory()
        self.database_url = subprocess.check_output([SCRIPT, "start", self.cluster.name], text=True).strip()

    def command(self) -> list[str]:
        return [*super().command(), "--database-url", self.database_url]

    def close(self) -> None:
        super().close()
        subprocess.run([SCRIPT, "stop", self.cluster.name], check=True)
        self.cluster.cleanup()

    def start(self, **settings: str) -> float:
        self.cpu_at_start = self.database_cpu()
        return super().start(**settings)

    def cpu(self) -> float:
        return super().cpu() + self.database_cpu() - self.cpu_at_start

    def database_cpu(self) -> float:
        """Of the first process, its living children, and those that it has waited for."""
        first = Path(self.cluster.name, "data", "postmaster.pid").read_text().split()[0]
        ticks = 0
        for process in filter(str.isdigit, os.listdir("/proc")):
            try:
                fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
            except OSError:
                continue
            ticks += sum(map(int, fields[11:15])) if first in (process, fields[1]) else 0
        return ticks / TICKS

    def disk_bytes(self) -> int:
        """After the vacuum that PostgreSQL would soon run by itself, and without its write-ahead log."""
        statements = ["-c", "VACUUM ANALYZE", "-c", "SELECT pg_database_size(current_database())"]
        return int(subprocess.check_output(["psql", "-XAtq", self.database_url, *statements]))
