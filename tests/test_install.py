"""What is installed works outside the checkout. scripts/test-clone runs this on a fresh clone's install."""

import gzip
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import LOOPBACK, ROOT, eventually, free_port, require, same_rows
from harness.mysql import PASSWORD
from harness.widen import BINARY


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    settings = BINARY.parent / "CPackConfig.cmake"
    require(settings.exists(), "widen's build folder")
    folder = tmp_path_factory.mktemp("package")
    output("cpack", "--config", settings, "-B", folder)
    return next(folder.glob("widen_*.deb"))


@pytest.fixture(scope="module")
def prefix(request):
    if "WIDEN_PREFIX" in os.environ:
        return Path(os.environ["WIDEN_PREFIX"])
    package = request.getfixturevalue("package")
    output("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


def test_the_package_depends_on_each_library_that_it_links(package, prefix):
    depends = re.findall(r"(?:^|[,|] )([\w.+-]+)", output("dpkg-deb", "--field", package, "Depends"))
    libraries = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", prefix / "bin/widen"))
    found = output("dpkg", "--search", *(f"*-linux-gnu/{name}" for name in libraries))
    owners = {"tzdata", *re.findall(r"^([\w.+-]+):", found, re.M)}
    assert len(libraries) > 10
    # A package may be asked for by a longer name that it provides.
    assert [owner for owner in owners if not any(name.startswith(owner) for name in depends)] == []
    assert "Inst widen " in output("apt-get", "install", "--simulate", "--reinstall", package)


def test_the_installed_unit_runs_the_main_job(prefix, mariadb, clickhouse, tmp_path):
    mariadb((ROOT / "examples/live/shop.sql").read_text())
    environment = {
        "PATH": f"{prefix}/bin",
        "MYSQL_PASSWORD": PASSWORD,
        "WIDEN_OPTIONS": f"--http {free_port()}",
    }
    source = f"mysql://widen@{LOOPBACK}:{mariadb.port}/{mariadb.database}"
    target = f"{clickhouse.url}/{clickhouse.database}"
    sql = output("widen", "init", "--from", source, "--fact", "orders", "--to", target, env=environment)
    (tmp_path / "orders.sql").write_text(sql)

    start = re.search("^ExecStart=(.*)", (prefix / "lib/systemd/system/widen@.service").read_text(), re.M)[1]
    start = start.replace("%i", "orders").replace("/etc/widen/", "").replace("/var/lib/widen/", "")
    with subprocess.Popen(f"exec {start}", shell=True, cwd=tmp_path, env=environment) as service:
        try:
            eventually(lambda: clickhouse("SELECT count() FROM orders_wide") == [[3]])
            mariadb("UPDATE customers SET city = 'Porto' WHERE id = 1")
            wanted = [(1, "Porto", "kettle"), (2, "Lagos", "teapot"), (3, None, "mug")]
            eventually(
                lambda: same_rows(
                    clickhouse("SELECT id, customer_city, product_name FROM orders_wide"), wanted
                )
            )
        finally:
            service.terminate()
    assert service.returncode == 0


def test_the_installed_help_man_page_and_completion_agree(prefix):
    widen = prefix / "bin/widen"
    manual = gzip.decompress((prefix / "share/man/man1/widen.1.gz").read_bytes()).decode().replace("\\-", "-")
    assert f'"{output(widen, "--version").strip()}"' in manual

    def completions(*words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _widen; echo "${COMPREPLY[@]}"'
        return output(
            "bash", "-c", script, prefix / "share/bash-completion/completions/widen", widen, *words
        ).split()

    commands = completions("")
    assert commands == ["init", "check", "run", "verify", "rebuild", "backup", "lookup"]
    assert completions("run", "p.sql", "--ht") == ["--http"]
    for command in commands:
        assert f"Example:\n  widen {command} " in output(widen, command, "--help")
        assert f'.BI "{command} ' in manual
        assert [option for option in completions(command, "--") if option not in manual] == []
