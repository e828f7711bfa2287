"""Decides whether a comparison may start: checks, and probes of replication tools. Knows no store."""
