"""Loads each server in this folder over loopback, checks every answer, and watches the server's memory.

Each request has a connection of its own. The status is 1 if an answer was wrong, the server wrote to its standard
error, or its memory grew by more than a tenth in the second half of the run. In the first, the JIT is still compiling.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROUNDS = 10
MOST_GROWTH = 1.1


def is_answered(port: int, number: int) -> bool:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
            connection.sendall(b"GET /square/%d HTTP/1.1\r\nHost: localhost\r\n\r\n" % number)
            response = b"".join(iter(lambda: connection.recv(4096), b""))
    except OSError:
        return False
    head, _, body = response.partition(b"\r\n\r\n")
    return head.startswith(b"HTTP/1.1 200") and body.strip() == b"%d" % (number * number)


def resident_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def load(python: str, name: str, requests: int, clients: int) -> bool:
    script, share = Path(__file__).with_name(f"{name}_server.py"), requests // ROUNDS
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen([python, script], stdout=subprocess.PIPE, stderr=complaints) as server,
        ThreadPoolExecutor(clients) as pool,
    ):
        errors, memory = 0, []
        try:
            port, start = int(server.stdout.readline()), time.perf_counter()
            for first in range(0, share * ROUNDS, share):
                runs = [range(first + client, first + share, clients) for client in range(clients)]
                errors += sum(pool.map(lambda run: sum(not is_answered(port, number) for number in run), runs))
                memory.append(resident_megabytes(server.pid))
            rate = share * ROUNDS / (time.perf_counter() - start)
        finally:
            server.terminate()
            complaints.seek(0)
            sys.stderr.buffer.write(logged := complaints.read())
    half_way = memory[ROUNDS // 2 - 1]
    print(f"| {name} | {share * ROUNDS:,} | {errors} | {rate:,.0f} | {half_way:.1f} | {memory[-1]:.1f} |", flush=True)
    return not errors and not logged and memory[-1] <= half_way * MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("servers", nargs="*", default=["flask", "asyncio"])
    parser.add_argument("--python", default=sys.executable, help="what runs the servers; it needs Flask")
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=8)
    options = parser.parse_args()
    print("| Server | Requests | Errors | Per second | MB half-way | MB at the end |")
    print("| --- | --- | --- | --- | --- | --- |")
    results = [load(options.python, name, options.requests, options.clients) for name in options.servers]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
