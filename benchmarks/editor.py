"""Times the language server as an editor sees it, from a message to its answer."""

import json
import re
import statistics
import subprocess
import time
from typing import Any

from settings import ROOT

PLACES = 40
FILE = {"uri": "file:///program.itir"}


def latencies(text: str) -> list[float]:
    """Milliseconds to open a file, then the median and the worst of edits, and of hovers.

    Each edit changes a digit of a literal, so all that uses its definition is inlined again.
    """
    digits = [
        {"line": number, "character": len(line[: found.end()].encode("utf-16-le")) // 2}
        for number, line in enumerate(text.splitlines())
        for found in re.finditer(r"\d\.(?=\d)", line)
    ]
    command = ["cargo", "run", "--quiet", "--release", "--bin", "itir", "--", "lsp"]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def send(method: str, params: Any, **more: Any) -> None:
            assert server.stdin
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more})
            server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
            server.stdin.flush()

        def timed(method: str, params: Any, **more: Any) -> float:
            assert server.stdout
            start = time.perf_counter()
            send(method, params, **more)
            length = int(server.stdout.readline().split()[1])
            answer = json.loads(server.stdout.read(len("\r\n") + length))
            if method != "shutdown" and not answer.get("result"):
                assert answer["params"]["diagnostics"] == [], answer
            return 1e3 * (time.perf_counter() - start)

        timed("initialize", {"capabilities": {}}, id=0)
        send("initialized", {})
        item = FILE | {"languageId": "itir", "version": 0, "text": text}
        opening, edits, hovers = timed("textDocument/didOpen", {"textDocument": item}), [], []
        for version, at in enumerate(digits[:: max(1, len(digits) // PLACES)], 1):
            change = {"range": {"start": at, "end": at}, "text": "7"}
            edit = {"textDocument": FILE | {"version": version}, "contentChanges": [change]}
            edits.append(timed("textDocument/didChange", edit))
            hovers.append(timed("textDocument/hover", {"textDocument": FILE, "position": at}, id=1))
        timed("shutdown", None, id=2)
        send("exit", None)
    return [opening, statistics.median(edits), max(edits), statistics.median(hovers), max(hovers)]
