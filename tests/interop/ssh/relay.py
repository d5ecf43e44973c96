"""An ssh ProxyCommand to a loopback port, which can count, delay and cut: relay.py PORT LOG.

LOG gains a line with the size of each piece. A number in LOG.delay holds each piece back by that many seconds.
The link is cut when LOG.cut appears, after as many more bytes as that file says.
"""

import os
import queue
import socket
import sys
import threading
import time
from pathlib import Path

port, log = int(sys.argv[1]), Path(sys.argv[2])
delay_file, cut_file = log.with_suffix(".delay"), log.with_suffix(".cut")
delay = float(delay_file.read_text()) if delay_file.exists() else 0
server = socket.create_connection(("127.0.0.1", port))
server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
passed = 0


def carry(read, write):
    pieces = queue.Queue(64)

    def deliver():
        while (piece := pieces.get())[1]:
            time.sleep(max(0, piece[0] - time.monotonic()))
            write(piece[1])
        os._exit(0)

    global passed
    threading.Thread(target=deliver).start()
    with log.open("a", buffering=1) as counts:
        while data := read():
            print(len(data), file=counts)
            passed = passed + len(data) if cut_file.exists() else 0
            if passed > 0 and passed > int(cut_file.read_text() or 0):
                cut_file.unlink(missing_ok=True)
                os._exit(1)
            pieces.put((time.monotonic() + delay, data))
    pieces.put((0, b""))


def to_ssh(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


threading.Thread(target=carry, args=(lambda: os.read(0, 1 << 16), server.sendall)).start()
carry(lambda: server.recv(1 << 16), to_ssh)
