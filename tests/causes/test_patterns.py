"""Every pattern, with its detail. One comparison has a column for each."""

import pytest

from tests.causes.tables import brief, explained, files

MOMENT = "timestamp '2024-01-01' + to_microseconds(i * 100_000_123_457)"
AMOUNT, WORDS = "(i * 37.137 - 900)::decimal(12, 3)", "'Order ' || i || repeat(' of tea', i % 5)"
NAME = "['Zoë', 'José', 'Ann', 'Łódź', 'Иван 😀', '€ 5'][1 + i % 6] || i"
MISREAD = "list_reduce([chr(('0x' || b)::int) for b in regexp_extract_all(hex(encode(v)), '..')], lambda a, b: a || b)"
# By column: the source's SQL, the target's, and the cause's pattern and detail.
CASES = {
    "hours": (MOMENT, "v - interval 5 hour", "shifted", {"seconds": -18_000}),
    "days": ("date '2024-01-01' + i::int", "v + 1", "shifted", {"seconds": 86_400}),
    "zone": (MOMENT, "v::timestamptz at time zone 'America/Chicago'", "shifted", {"zone": "America/Chicago"}),
    "london": (MOMENT, "v::timestamptz at time zone 'Europe/London'", "shifted", {"zone": "Europe/London"}),
    "to_utc": (
        MOMENT,
        "(v at time zone 'Europe/Berlin')::timestamp",
        "shifted",
        {"zone": "Europe/Berlin", "to_utc": True},
    ),
    "moved_and_cut": (
        MOMENT,
        "date_trunc('second', v) + interval 1 hour",
        "shifted",
        {"seconds": 3600, "unit": "s", "cut": True},
    ),
    "cents": (AMOUNT, "v * 100", "scaled", {"factor": 100}),
    "sign": (AMOUNT, "-v", "scaled", {"factor": -1}),
    "taxed": (AMOUNT, "(v * 1.19)::decimal(12, 2)", "scaled", {"factor": 1.19, "digits": 2}),
    "plus": (AMOUNT, "v + 0.01", "offset", {"by": 0.01}),
    "nearest": (AMOUNT, "v::decimal(12, 1)", "rounded", {"digits": 1}),
    "to_even": (AMOUNT, "round_even(v::double, 2)::decimal(12, 2)", "rounded", {"digits": 2}),
    "whole": (AMOUNT, "trunc(v)", "rounded", {"digits": 0, "cut": True}),
    "millis": (MOMENT, "date_trunc('millisecond', v)", "rounded", {"unit": "ms", "cut": True}),
    "micros": (
        "make_timestamp_ns(i * 100_000_123_457_891)",
        "make_timestamp(epoch_ns(v) // 1000)",
        "rounded",
        {"unit": "us", "cut": True},
    ),
    "clock": (
        f"({MOMENT})::time",
        "date_trunc('second', date '2000-01-01' + v)::time",
        "rounded",
        {"unit": "s", "cut": True},
    ),
    "single": ("i / 7", "v::float::double", "rounded", {"float32": True}),
    "short": (WORDS, "left(v, 20)", "truncated", {"length": 20}),
    "clamped": ("i * 200", "least(v, 32767)", "overflowed", {"limit": 32_767}),
    "nines": (AMOUNT, "least(v, 999.99)", "overflowed", {"limit": 999.99}),
    "wrapped": (
        "i * 9_000_001",
        "(v + 2147483648) % 4294967296 - 2147483648",
        "overflowed",
        {"limit": 2**31 - 1, "wrapped": True},
    ),
    "misread": (NAME, MISREAD, "encoding", {"how": "utf8_as_latin1"}),
    "marks": (NAME, "regexp_replace(v, '[^ -~]', '?', 'g')", "encoding", {"how": "question_marks"}),
    "emoji": (NAME, "replace(v, '😀', '?')", "encoding", {"how": "question_marks_beyond_utf8mb3"}),
    "accents": (NAME, "strip_accents(v)", "encoding", {"how": "unaccented"}),
    "composed": ("'e' || chr(769) || i", "nfc_normalize(v)", "encoding", {"how": "nfc"}),
    "padded": (WORDS, "rpad(v, 40, ' ')", "whitespace", {"how": "padded", "width": 40}),
    "trimmed": (
        "repeat(' ', i % 2) || i || 'a' || repeat(' ', i % 3)",
        "rtrim(v)",
        "whitespace",
        {"how": "trimmed_end"},
    ),
    "breaks": ("'a' || chr(13) || chr(10) || i", "replace(v, chr(13), '')", "whitespace", {"how": "lf"}),
    "upper": (NAME, "upper(v)", "case", {"how": "upper"}),
    "lower_and_cut": (f"{WORDS} || ' at once'", "left(lower(v), 12)", "case", {"how": "lower", "length": 12}),
    "gone": (WORDS, "null::varchar", "nulled", {}),
    "unknown": ("md5(i::varchar)", "'n/a'", "constant", {"value": "n/a"}),
    "codes": ("1 + i % 3", "[2, 3, 7][v]", "mapped", {"pairs": [["1", "2"], ["2", "3"], ["3", "7"]]}),
    "flag": ("i % 2", "1 - v", "mapped", {"pairs": [["0", "1"], ["1", "0"]]}),
    "copied": ("i * i % 1009", "id", "swapped", {"with": "id"}),
    "dated": (
        "date '2024-01-01' + i::int",
        "coalesce(try(make_date(year(v), day(v), month(v))), v)",
        "swapped",
        {"with": "day and month"},
    ),
    "hashed": (WORDS, "md5(v)", "unexplained", {}),
}


@pytest.fixture(scope="module", params=["parquet", "csv"])
def result(request, tmp_path_factory):
    """Between two CSV files every column is text."""
    columns = {name: case[:2] for name, case in CASES.items()}
    return explained(*files(tmp_path_factory.mktemp("patterns"), columns, suffix=request.param))


def test_each_column_has_its_one_cause(result):
    found = {each.column: (each.pattern, each.detail, each.reach, each.rows) for each in result.causes}
    assert found == {name: (*case[2:], "all", result.column_counts[name]) for name, case in CASES.items()}


def test_each_is_put_in_words(result):
    said = {each.column: each.summary for each in result.causes}
    assert said["hours"] == "hours is 5 hours earlier in the target, in every row"
    assert said["short"] == "short is cut to 20 characters"
    assert said["taxed"] == "taxed is multiplied by 1.19 and rounded to 2 decimal places, in every row"
    assert all(each.summary.startswith(each.rule) for each in result.causes)


def test_two_columns_that_changed_places_are_one_cause(tmp_path):
    swap = "case when i % 4 = 1 then {} else v end"
    columns = {"batch": "i % 4", "first": ("'a' || i", swap.format("last")), "last": ("'b' || i", swap.format("first"))}
    [cause] = explained(*files(tmp_path, columns)).causes
    assert (cause.pattern, cause.detail, cause.where) == ("swapped", {"with": "last"}, "batch = 1")
    assert (cause.rows, cause.cells, cause.columns) == (75, 150, ("first", "last"))


def test_an_empty_text_for_null(tmp_path):
    result = explained(*files(tmp_path, {"note": ("case when i % 5 > 0 then 'n' || i end", "coalesce(v, '')")}))
    assert (brief(result), result.causes[0].detail) == ([("constant", "note", 60, "note is null")], {"value": ""})


@pytest.mark.parametrize("age", ["interval 1 day", "to_seconds(i * i)"], ids=["one update", "many"])
def test_older_versions_are_stale_whatever_their_cells(tmp_path, age):
    columns = {
        "changed": (MOMENT, f"case when i > 250 then v - {age} else v end"),
        "amount": ("i * 3", "case when i > 250 then hash(i) % 1000 + 1000 else v end"),
    }
    result = explained(*files(tmp_path, columns), watermark="changed")
    assert (brief(result), result.causes[0].cells) == ([("stale", None, 50, "id >= 251")], 100)


def test_a_watermark_in_another_zone_is_not_stale_but_an_older_row_still_is(tmp_path):
    columns = {
        "changed": (MOMENT, "v + interval 5 hour - to_seconds((i % 50 = 0)::int * i)"),
        "amount": ("i * 3", "v + (i % 50 = 0)::int * i"),
    }
    result = explained(*files(tmp_path, columns), watermark="changed")
    assert brief(result) == [("shifted", "changed", 294, "all"), ("stale", None, 6, "scattered")]


def test_rows_that_are_missing_extra_or_under_another_key(tmp_path):
    columns = {"id": ("i", "case when i between 11 and 30 then v + 5000 else v end"), "shop": "i % 7", "note": WORDS}
    result = explained(*files(tmp_path, columns, lost="shop = 3 and i between 31 and 300", added=25))
    assert [each[::2] for each in brief(result)] == [("missing", 39), ("extra", 25), ("rekeyed", 20)]
    assert [each.where for each in result.causes][1:] == ["id >= 301", "id between 11 and 30"]


def test_a_key_in_another_spelling_is_rekeyed_even_among_few_values(tmp_path):
    result = explained(*files(tmp_path, {"id": ("'00' || i", "ltrim(v, '0')"), "flag": "i % 2"}))
    assert brief(result) == [("rekeyed", None, 300, "all")]


def test_faults_in_one_column_come_apart_and_the_rest_has_its_keys(tmp_path):
    damage = "case when i in (17, 904, 1550) then 0 when shop = 1 then v * 100 when i > 1900 then null else v + 7 end"
    result = explained(*files(tmp_path, {"shop": "i % 9", "amount": (AMOUNT, damage)}, rows=2000))
    assert brief(result) == [
        ("offset", "amount", 1685, "all"),
        ("scaled", "amount", 223, "shop = 1"),
        ("nulled", "amount", 89, "id >= 1901"),
        ("unexplained", "amount", 3, "scattered"),
    ]
    assert result.causes[-1].keys == (["17"], ["904"], ["1550"])


def test_a_cell_that_met_two_faults_goes_to_the_narrower(tmp_path):
    columns = {"shop": "i % 9", "note": (WORDS, "left(case when shop = 1 then upper(v) else v end, 20)")}
    result = explained(*files(tmp_path, columns))
    assert brief(result) == [("truncated", "note", 160, "all"), ("case", "note", 34, "shop = 1")]


@pytest.mark.parametrize("first", ["true", "i <= 250", "hash(i) % 5 > 0 or i in (33, 144)"])
@pytest.mark.parametrize(("second", "rows"), [("i in (33, 144)", 2), ("i between 100 and 119", 20)])
def test_a_common_fault_does_not_hide_a_rare_one_in_its_cells(tmp_path, first, second, rows):
    scaled = f"case when {first} then v * 100 else v end"
    columns = {"amount": ("i * 37 % 101 + 1", f"{scaled} + case when {second} then 1000000 else 0 end")}
    common, rare = explained(*files(tmp_path, columns)).causes
    assert (common.pattern, rare.rows) == ("scaled", rows)


@pytest.mark.parametrize(
    ("source", "noise"),
    [
        ("'T' || i % 14", "'T' || hash(i) % 14"),
        ("'T' || i % 14", "chr(97 + (hash(i) % 26)::int) || v[2:]"),
        ("i % 200", "hash(i) % 200"),
        ("i % 3 = 0", "not v"),
        ("i * 7", "v + 1 - 2 * (hash(i) % 2)::int"),
        ("(i * 0.37)::decimal(9, 2)", "v + ((hash(i) % 11)::int - 5) * 0.01"),
        (f"date_trunc('second', {MOMENT})", "v + to_seconds((hash(i) % 201)::int - 100)"),
        (MOMENT, "v + to_hours((hash(i) % 21)::int - 10)"),
    ],
)
def test_noise_is_not_taken_for_a_pattern_that_some_of_it_fits(tmp_path, source, noise):
    column = source, f"case when hash(-i) % 4 = 0 then {noise} else v end"
    result = explained(*files(tmp_path, {"noisy": column}, rows=4000))
    assert [each[::3] for each in brief(result)] == [("unexplained", "scattered")]


def test_a_rule_that_changes_few_rows_does_not_say_every_row(tmp_path):
    [cause] = explained(*files(tmp_path, {"city": ("'c' || i || repeat(' ', (i = 7)::int)", "trim(v)")})).causes
    assert (cause.summary, cause.reach, cause.rows) == ("city is trimmed", "all", 1)
