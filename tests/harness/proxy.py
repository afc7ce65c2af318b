"""A TCP proxy on loopback, to put TLS or a fault in front of a server."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading
import time

from harness.server import LOOPBACK
from harness.tls import self_signed


class Proxy(socketserver.ThreadingTCPServer):
    """Use it in a `with`. After a request that holds the bytes `lose_reply_to`, it hangs up once, as soon
    as the server answers; with `seconds_late` it hangs up at once, and the server gets the request that much
    later. It also hangs up once, right after the bytes `cut_reply_after` of a reply.

    With a `tls_folder` it speaks TLS to clients, and shows `certificate`.
    """

    daemon_threads = True
    block_on_close = False
    seconds_late = 0
    cut_reply_after = None

    def __init__(self, server_port, tls_folder=None, tls_host=None):
        super().__init__((LOOPBACK, 0), None)
        self.port, self.lose_reply_to, self.requests = self.server_address[1], None, bytearray()
        self._server_port, self._tls = server_port, None
        if tls_folder:
            self.certificate, key = self_signed(tls_folder, tls_host)
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(self.certificate, key)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, _):
        with (
            contextlib.suppress(OSError),
            socket.create_connection((LOOPBACK, self._server_port)) as server,
            self._tls.wrap_socket(request, server_side=True) if self._tls else request as client,
        ):
            self._relay(client, server)

    def _relay(self, client, server):
        loses_reply = False
        while True:
            sender = select.select([client, server], [], [])[0][0]
            data = sender.recv(1 << 20)
            if not data or (sender is server and loses_reply):
                return
            if sender is server and self.cut_reply_after and self.cut_reply_after in data:
                client.sendall(b"".join(data.partition(self.cut_reply_after)[:2]))
                self.cut_reply_after = None
                return
            if sender is client:
                self.requests += data
                if self.lose_reply_to and self.lose_reply_to in data:
                    loses_reply, self.lose_reply_to = True, None
                    if self.seconds_late:
                        client.shutdown(socket.SHUT_WR)
                        time.sleep(self.seconds_late)
            (server if sender is client else client).sendall(data)
