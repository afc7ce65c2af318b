"""Serve ClickHouse's own HTTP interface on 127.0.0.1, for tests.

usage: clickhouse_serve.py LIBCHDB DATA_DIR PORT [NATIVE_PORT SHARD_PORT...]

The engine is libchdb.so, ClickHouse's embedded build. It is run as
clickhouse-local and told to SYSTEM START LISTEN HTTP, so every request is
handled by ClickHouse's code and none by this script.

The server is this one process, in the foreground. It is ready when GET /ping
answers. SIGTERM and SIGINT stop it cleanly. It logs to DATA_DIR/server.log.
Users: "default" with no password, "tester" with the password "tester", and
"limited", who has no password and may use only the database "granted".
With NATIVE_PORT it also speaks the protocol of servers among themselves, and
knows a cluster "shards" of those at each SHARD_PORT.
"""

import ctypes
import os
import signal
import sys
import threading
from pathlib import Path
from xml.sax.saxutils import escape

STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}

SERVER_XML = """<clickhouse>
  <users_config>{data}/users.xml</users_config>
  <query_log><database>system</database><table>query_log</table></query_log>
  <remote_servers>{clusters}</remote_servers>
</clickhouse>
"""

SHARD_XML = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"

USERS_XML = """<clickhouse>
  <profiles><default><implicit_select>0</implicit_select></default></profiles>
  <quotas><default/></quotas>
  <users>
    <default>
      <password></password>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile><quota>default</quota>
    </default>
    <tester>
      <password>tester</password>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile><quota>default</quota>
    </tester>
    <limited>
      <password></password>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile><quota>default</quota>
      <grants>
        <query>GRANT SELECT, INSERT, CREATE, ALTER, DROP ON `granted`.*</query>
        <query>GRANT TABLE ENGINE ON ReplacingMergeTree</query>
      </grants>
    </limited>
  </users>
</clickhouse>
"""


def load_engine(library):
    engine = ctypes.CDLL(library)
    engine.chdb_query_cmdline.restype = ctypes.c_void_p
    engine.chdb_set_signal_handlers_enabled(0)
    return engine


def write_settings(data, port, native_port=None, *shard_ports):
    """Write the engine's files into data and return its command line."""
    (data / "users.xml").write_text(USERS_XML)
    clusters = f"<shards>{''.join(map(SHARD_XML.format, shard_ports))}</shards>" if shard_ports else ""
    (data / "server.xml").write_text(SERVER_XML.format(data=escape(str(data)), clusters=clusters))
    args = [
        "clickhouse",
        f"--path={data}/db",
        f"--config-file={data}/server.xml",
        "--listen_host=127.0.0.1",
        f"--http_port={port}",
        f"--logger.log={data}/server.log",
        "--log-level=warning",
    ]
    start = "SYSTEM START LISTEN HTTP;"
    if native_port:
        args.append(f"--tcp_port={native_port}")
        start = "SYSTEM START LISTEN TCP;" + start
    (data / "start.sql").write_text(start)
    return [*args, "--queries-file", f"{data}/start.sql"]


def close_when_signalled(descriptor, stopping):
    signal.sigwait(STOP_SIGNALS)
    stopping.set()
    os.close(descriptor)


def main():
    library, folder, *ports = sys.argv[1:]
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    engine = load_engine(library)
    data = Path(folder).resolve()
    data.mkdir(parents=True, exist_ok=True)

    # clickhouse-local ends after its last file of queries. That file is an
    # empty pipe here, which stays open until a stop signal arrives.
    reader, writer = os.pipe()
    stopping = threading.Event()
    threading.Thread(target=close_when_signalled, args=[writer, stopping], daemon=True).start()
    args = [*write_settings(data, *ports), f"/dev/fd/{reader}"]

    argv = (ctypes.c_char_p * len(args))(*map(os.fsencode, args))
    engine.chdb_query_cmdline(len(args), argv)
    if not stopping.is_set():
        # The engine prints its own errors and leaves none in its result.
        sys.exit("ClickHouse stopped without being asked to")


if __name__ == "__main__":
    main()
