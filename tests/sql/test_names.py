import json

import duckdb

from doxa.sql.catalog import declared
from doxa.sql.names import calls_in, tables_in


def parsed_names(db, query):
    """The functions and the tables that DuckDB's parser finds, less the query's own steps."""
    called, tables, steps = set(), set(), set()

    def note(node):
        if "function_name" in node:
            called.add(node["function_name"])
        elif node.get("type") == "BASE_TABLE":
            tables.add(".".join(filter(None, (node.get("schema_name"), node["table_name"]))))
        elif "map" in node:
            steps.update(step["key"] for step in node["map"])
        return node

    [(tree,)] = db.execute("select json_serialize_sql(?, skip_empty := true)", [query]).fetchall()
    assert not json.loads(tree, object_hook=note).get("error")
    return called, tables - steps


def test_the_patterns_find_the_names_that_duckdbs_parser_does():
    views = {name for name, definition in declared().items() if definition.kind == "view"}
    macros = declared().keys() - views

    def known(called, tables):
        return called & macros, {t for t in tables if t in views or t.startswith("store.")}

    with duckdb.connect() as db:
        for name, definition in declared().items():
            body = definition.body
            query = f"select {body}" if definition.kind == "macro" else body
            assert known(calls_in(body), tables_in(body)) == known(*parsed_names(db, query)), name


def test_comments_texts_and_steps_are_no_sources():
    sql = """WITH metrics (a) AS MATERIALIZED (FROM Series (1)) -- not from gaps, or pairs(1)
        SELECT 'from effects', a IS DISTINCT FROM scales FROM metrics, store.units JOIN runs"""
    assert tables_in(sql) == {"store.units", "runs"}
    assert calls_in(sql) & {"series", "pairs"} == {"series"}
