"""The network between widen and one server."""

import select
import socket
import struct
import threading

from harness.proxy import Proxy


class Link(Proxy):
    """Each fault is armed by a call, which returns an event that is set once the fault has struck.

    `is_write` tells whether the bytes of a request make the server store something.
    """

    def __init__(self, server_port, is_write=None):
        super().__init__(server_port)
        self._is_write, self._lock = is_write, threading.Lock()
        self._cut, self._lost_reply = None, threading.Event()
        self._lost_reply.set()
        self._flows, self._stalled = threading.Event(), threading.Event()
        self._flows.set()
        self._era = 0

    def cut(self, after_packets, fraction, *, resets):
        """Ends the connection that carries a later packet, of which `fraction` still arrives."""
        struck = threading.Event()
        self._cut = [after_packets, fraction, resets, struck]
        return struck

    def lose_reply(self):
        """Hangs up when the server answers the next write."""
        self._lost_reply = threading.Event()
        return self._lost_reply

    def stall(self):
        """Holds all traffic until release()."""
        self._stalled.clear()
        self._flows.clear()
        return self._stalled

    def release(self):
        self._flows.set()

    def silence(self):
        """The connections that are open never carry anything again, and neither end is told."""
        self._era += 1

    def _relay(self, client, server):
        era, lost_reply = self._era, None
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            sender = select.select([client, server], [], [])[0][0]
            if era != self._era:
                return self._swallow(server)
            if not self._flows.is_set():
                self._stalled.set()
                self._flows.wait()
                if was_reset(sender):  # what a stall holds back is, in truth, still with its sender
                    return None
            data = sender.recv(1 << 20)
            receiver = server if sender is client else client
            if not data:
                return None
            if sender is server and lost_reply:
                return lost_reply.set()
            if sender is client and not self._lost_reply.is_set() and self._is_write(data):
                lost_reply = self._lost_reply
            if cut := self._due_cut():
                _, fraction, resets, struck = cut
                struck.set()
                receiver.sendall(data[: int(len(data) * fraction)])
                return client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
            receiver.sendall(data)

    def _due_cut(self):
        with self._lock:
            if not self._cut:
                return None
            self._cut[0] -= 1
            if self._cut[0] >= 0:
                return None
            cut, self._cut = self._cut, None
            return cut

    def _swallow(self, server):
        while server.recv(1 << 20):
            pass
        threading.Event().wait()  # returning would tell widen that the server has hung up


def was_reset(end):
    poll = select.poll()
    poll.register(end, select.POLLERR)
    return bool(poll.poll(0))
