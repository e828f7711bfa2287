"""The settings that go with each statement."""

from collections.abc import Container

ALIASES = "prefer_column_name_to_alias"  # without it, a column that is named like one of our aliases is not read
PRUNES_LATE = "defer_partition_pruning_after_final"  # since 26.3
_LIMITED = ("read", "result", "timeout", "group_by", "set", "distinct", "sort", "join", "transfer")
# A profile may set any of these otherwise, and would then cut a result short or change its meaning without a word.
_REQUIRED = {
    "final": "1",
    ALIASES: "1",
    "enable_positional_arguments": "1",
    "session_timezone": "UTC",
    "output_format_arrow_string_as_string": "1",
    "output_format_json_quote_denormals": "1",  # or NaN and the infinities are all null
    "use_query_cache": "0",
    "do_not_merge_across_partitions_select_final": "0",
    "empty_result_for_aggregation_by_empty_set": "0",
    "skip_unavailable_shards": "0",
    "limit": "0",
    "offset": "0",
    "read_overflow_mode_leaf": "throw",
    **{f"{what}_overflow_mode": "throw" for what in _LIMITED},
}
# Likewise, on a server that has them. Each would bring back a row's old version.
_REQUIRED_IF_KNOWN = {PRUNES_LATE: "1", "use_skip_indexes_if_final": "0", "apply_deleted_mask": "1"}
PREFERRED = {
    "max_query_size": 2**25,
    "max_ast_elements": 2**22,
    "max_expanded_ast_elements": 2**22,
    "cancel_http_readonly_queries_on_client_close": 1,
    "asterisk_include_materialized_columns": 1,
    "asterisk_include_alias_columns": 1,
    "output_format_json_quote_64bit_integers": 0,
    "timeout_overflow_mode_leaf": "throw",
    "date_time_output_format": "simple",
    "output_format_decimal_trailing_zeros": 0,
    "print_pretty_type_names": 0,
    "readonly": 2,
}


def required(known: Container[str]) -> dict[str, str]:
    return _REQUIRED | {name: value for name, value in _REQUIRED_IF_KNOWN.items() if name in known}
