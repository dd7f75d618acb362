"""Running each export in the real program. Each gives a prediction, or None, for every row."""

import atexit
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import duckdb
import openpyxl
import psycopg
import pytest
from psycopg import sql

_POSTGRES_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def in_python(model, frame):
    module = {}
    exec(model.export("python"), module)
    return [module["predict"](row) for row in frame.to_dict("records")]


def in_sqlite(model, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database, index=False)
        try:
            return [row[0] for row in database.execute(f"SELECT {model.export('sql')} FROM t")]
        except sqlite3.OperationalError as error:
            if str(error).lower() in ("no such function: floor", "no such function: exp"):
                pytest.skip("this SQLite was built without its mathematical functions")
            raise


def in_duckdb(model, frame):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("t", frame)
        return [
            row[0] for row in database.execute(f"SELECT {model.export('sql')} FROM t").fetchall()
        ]


@cache
def _postgres_socket():
    """The folder of a server that is the tests' own. It listens on no port, and ends with them."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if os.name != "posix" or not found[0]:
        pytest.skip("PostgreSQL is not installed")
    programs, folder = Path(found[0]).resolve().parent, tempfile.mkdtemp(prefix="postgres-")
    atexit.register(shutil.rmtree, folder)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    if user:
        shutil.chown(folder, user)

    def run(program, *arguments):
        command = [programs / program, "-D", f"{folder}/data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True, timeout=120)

    run("initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--no-locale")
    options = f"-c listen_addresses='' -k '{folder}' -p 5432 -c fsync=off -c jit=off"
    run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)
    atexit.register(run, "pg_ctl", "stop", "--mode=immediate")
    return folder


def in_postgres(model, frame):
    kinds = {name: _POSTGRES_TYPES.get(kind.kind, "TEXT") for name, kind in frame.dtypes.items()}
    columns = ", ".join(f"{sql.Identifier(n).as_string()} {kind}" for n, kind in kinds.items())
    where = {"host": _postgres_socket(), "hostaddr": "", "port": 5432, "dbname": "postgres"}
    with psycopg.connect(**where, user="tests") as database, database.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE t ({columns})")
        with cursor.copy("COPY t FROM STDIN") as copy:
            for row in records(frame):
                copy.write_row(list(row.values()))
        return [row[0] for row in cursor.execute(f"SELECT {model.export('sql')} FROM t")]


def in_calc(cases, folder):
    """A sheet for each model, so that Calc starts only once."""
    program = shutil.which("soffice") or pytest.skip("LibreOffice Calc is not installed")
    book = openpyxl.Workbook()
    for name, (model, frame) in cases.items():
        sheet, formula = book.create_sheet(name), model.export("excel")
        for number, row in enumerate(records(frame[list(model.features)]), start=2):
            for column, value in enumerate(row.values(), start=1):
                cell = sheet.cell(number, column, value)
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
            filled_down = openpyxl.formula.translate.Translator(formula, "A2")
            sheet.cell(number, len(row) + 1, filled_down.translate_formula(f"A{number}"))
            sheet.cell(number, len(row) + 1).number_format = "0.00"
    book.save(folder / "book.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    arguments = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([program, profile, *arguments, folder / "book.xlsx"], check=True, timeout=200)
    book = openpyxl.load_workbook(folder / "out" / "book.xlsx", data_only=True)
    return {
        name: [None if row[-1] == "#N/A" else row[-1] for row in list(book[name].values)[1:]]
        for name in cases
    }
