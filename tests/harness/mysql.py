"""MySQL and MariaDB, with a row binlog and otherwise default settings."""

import getpass
import shutil
import subprocess

import pymysql
from pymysql.constants import CLIENT

from harness.checks import QueryError
from harness.server import CACHE, LOOPBACK, Server, free_port

PASSWORD = "s3cret-pw"


def server_binary(version):
    """Of "mariadb" or a MySQL version such as "8.4". None if it is not installed."""
    if version == "mariadb":
        return shutil.which("mariadbd", path="/usr/sbin")
    return shutil.which(CACHE / f"mysql-{version}/bin/mysqld")


def silent_catalog():
    """Of a server that is not there."""
    return (
        f"CREATE CATALOG shop WITH ('type' = 'mysql-cdc', 'hostname' = '{LOOPBACK}',"
        f" 'port' = '{free_port()}', 'username' = 'widen', 'password' = '{PASSWORD}',"
        " 'database-name' = 'shop');"
    )


class MySql(Server):
    """Call it with statements, which root runs in `database`. It returns the last rows, as text.

    The user `widen` may only read and replicate; `writer` may do anything. Both have PASSWORD.
    `flags` are added to the command line at the next start.
    """

    database = "mysql"

    def __init__(self, folder, version, *flags):
        super().__init__(folder)
        self.version, self.flags = version, list(flags)
        self._common = ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]
        # A server that starts deletes the temporary tables in its tmpdir, even those of another server.
        self._common.append(f"--tmpdir={folder}")
        if version == "mariadb":
            setup = ["mariadb-install-db", *self._common, "--auth-root-authentication-method=normal"]
            setup.append("--skip-test-db")
        else:
            setup = [server_binary(version), *self._common, "--initialize-insecure"]
            self.flags[:0] = ["--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--loose-mysqlx=OFF"]
        subprocess.run(setup, check=True, capture_output=True)
        self.start()
        self(
            f"CREATE USER widen IDENTIFIED BY '{PASSWORD}'; CREATE USER writer IDENTIFIED BY '{PASSWORD}';"
            "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO widen; GRANT ALL ON *.* TO writer"
        )

    def command(self):
        return [
            server_binary(self.version),
            *self._common,
            f"--socket={self.folder}/s",
            f"--bind-address={LOOPBACK}",
            f"--port={self.port}",
            "--server-id=1",
            "--log-bin=binlog",
            "--binlog-format=ROW",
            "--character-set-server=utf8mb4",
            *self.flags,
        ]

    def ping(self):
        self("SELECT 1")

    def connect(self):
        """A PyMySQL connection of root's, for a test that needs a transaction held open."""
        return pymysql.connect(
            host=LOOPBACK,
            port=self.port,
            user="root",
            database=self.database,
            charset="utf8mb4",
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
            conv=pymysql.converters.encoders,
            max_allowed_packet=1 << 30,
        )

    def __call__(self, statements):
        try:
            with self.connect() as connection, connection.cursor() as cursor:
                cursor.execute(statements)
                rows = cursor.fetchall()
                while cursor.nextset():
                    rows = cursor.fetchall() if cursor.description else rows
                return [list(row) for row in rows]
        except pymysql.Error as error:
            raise QueryError(f"{statements[:200]}: {error}") from error

    def use_new_database(self, name):
        self(f"CREATE DATABASE {name}")
        self.database = name

    def options(self):
        """For the mysql-cdc connector."""
        return (
            f"'hostname' = '{LOOPBACK}', 'port' = '{self.port}', 'username' = 'widen', "
            f"'password' = '{PASSWORD}', 'database-name' = '{self.database}'"
        )

    def catalog(self, name="shop"):
        return f"CREATE CATALOG {name} WITH ('type' = 'mysql-cdc', {self.options()});\n"

    def jdbc_options(self, table):
        """For a target."""
        return (
            f"'connector' = 'jdbc', 'url' = 'jdbc:mysql://{LOOPBACK}:{self.port}/{self.database}', "
            f"'table-name' = '{table}', 'username' = 'writer', 'password' = '{PASSWORD}'"
        )
