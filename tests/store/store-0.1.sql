-- A SQLite store as version 0.1 left it after two runs. Never regenerate it: later versions must open it.
BEGIN TRANSACTION;
CREATE TABLE reconcile_alerts (
	mapping TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	told TEXT NOT NULL, 
	PRIMARY KEY (mapping, subject)
);
INSERT INTO "reconcile_alerts" VALUES('orders','issue ','issue');
CREATE TABLE reconcile_anomalies (
	run_id TEXT NOT NULL, 
	metric TEXT NOT NULL, 
	mapping TEXT NOT NULL, 
	dag_id TEXT, 
	at DATETIME NOT NULL, 
	value FLOAT NOT NULL, 
	mean FLOAT NOT NULL, 
	samples INTEGER NOT NULL, 
	PRIMARY KEY (run_id, metric), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
CREATE TABLE reconcile_audit (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	who TEXT NOT NULL, 
	action TEXT NOT NULL, 
	mapping TEXT, 
	run_id TEXT, 
	facts JSON NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE reconcile_cards (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	card JSON NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','readiness','{"trail": [{"at": "2027-01-02T13:24:56.982849Z", "reason": null, "checks": [{"check": "watermark", "reason": null, "text": "The target has reached the source''s noted watermark."}], "source_watermark": "2024-03-03 00:00:00", "target_watermark": "2024-03-03 00:00:00", "lag_seconds": 0.0, "no_lag_reason": null}], "evaluations": 1, "tool_line": {"outcome": "not_asked", "text": "Not asked: the mapping names no replication profile.", "tool": null, "profile": null, "lag_seconds": null, "no_lag_reason": "no tool was asked"}, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "state": {"started_at": "2027-01-02T13:24:56.982849Z", "watermark_noted": true, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "position": null, "target_signature": null, "target_changed_at": null, "first_progress": {"watermark": "2024-03-03 00:00:00"}, "moved": {}}}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','definition','{"mapping": {"name": "orders", "source": {"table": "source", "url": "duckdb:///shop.duckdb"}, "target": {"table": "target", "url": "duckdb:///shop.duckdb"}, "watermark": "at", "recheck": {"settle": "PT0S"}}, "scope_label": "", "signature": "5a4edead27c8ddf73ea8", "objects": "349514a05c22b7e92acb", "rendered": "5a4edead27c8ddf73ea8"}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','usage','{"rows_fetched": 7, "bytes_fetched": 171, "database_seconds": 0.0, "metered": {}}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','schemas','{"changes": [], "left_out": [], "unverified": [], "scd_violations": {}, "reduced_fidelity": []}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','pairing','{"key": ["id"], "columns": [{"source": "id", "target": "id", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": true, "relaxations": {}}, {"source": "amount", "target": "amount", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": false, "relaxations": {}}, {"source": "at", "target": "at", "source_type": "TIMESTAMP", "target_type": "TIMESTAMP", "is_key": false, "relaxations": {}}], "excluded": [], "target_only": []}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','window','{"mode": "full", "cause": "asked", "watermark_before": null, "watermark_after": "2024-03-03 00:00:00", "signature": "dd846cd9c230ca8caafc", "planned_at": "2027-01-02T13:24:57.014584Z", "supersedes": false}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','plan','{"window": {"start": null, "end": "2024-03-03 00:00:00", "include_end": true, "include_null": true, "future_after": "2027-01-02 13:24:57.014584"}, "guard": true, "buckets": {"count": 1, "low": 0, "width": null}, "partitions": 2, "source_path": "direct", "target_path": "direct", "self_check_failed": [], "signature": "cdc89ba2949d3f12"}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','diff','{"counts": {"source_rows": 3, "target_rows": 3, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 2, "changed_cells": 2}, "column_counts": {"amount": 2}, "complete": true, "keys_truncated": false, "evidence_truncated": false}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','recheck','{"rounds": 1, "passes": 1, "read_at": "2027-01-02T13:24:58.711058Z", "position": null, "pending": 0, "standing": 2, "resolved": 0, "complete": true, "unlisted": {"source_rows": 0, "target_rows": 0, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 0, "changed_cells": 0}, "unlisted_columns": {}}');
INSERT INTO "reconcile_cards" VALUES('3570745036b04e38','verdict','{"column_counts": {"amount": 2}, "prior": {"rechecked": 0, "resolved": 0, "still_failing": 0}, "new_issues": 2, "accepted": 0, "in_flight": 0, "window_open": false}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','readiness','{"trail": [{"at": "2027-01-02T13:24:58.836995Z", "reason": null, "checks": [{"check": "watermark", "reason": null, "text": "The target has reached the source''s noted watermark."}], "source_watermark": "2024-03-03 00:00:00", "target_watermark": "2024-03-03 00:00:00", "lag_seconds": 0.0, "no_lag_reason": null}], "evaluations": 1, "tool_line": {"outcome": "not_asked", "text": "Not asked: the mapping names no replication profile.", "tool": null, "profile": null, "lag_seconds": null, "no_lag_reason": "no tool was asked"}, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "state": {"started_at": "2027-01-02T13:24:58.836995Z", "watermark_noted": true, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "position": null, "target_signature": null, "target_changed_at": null, "first_progress": {"watermark": "2024-03-03 00:00:00"}, "moved": {}}}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','definition','{"mapping": {"name": "orders", "source": {"table": "source", "url": "duckdb:///shop.duckdb"}, "target": {"table": "target", "url": "duckdb:///shop.duckdb"}, "watermark": "at", "recheck": {"settle": "PT0S"}}, "scope_label": "", "signature": "5a4edead27c8ddf73ea8", "objects": "349514a05c22b7e92acb", "rendered": "5a4edead27c8ddf73ea8"}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','usage','{"rows_fetched": 7, "bytes_fetched": 171, "database_seconds": 0.0, "metered": {}}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','schemas','{"changes": [], "left_out": [], "unverified": [], "scd_violations": {}, "reduced_fidelity": []}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','pairing','{"key": ["id"], "columns": [{"source": "id", "target": "id", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": true, "relaxations": {}}, {"source": "amount", "target": "amount", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": false, "relaxations": {}}, {"source": "at", "target": "at", "source_type": "TIMESTAMP", "target_type": "TIMESTAMP", "is_key": false, "relaxations": {}}], "excluded": [], "target_only": []}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','window','{"mode": "full", "cause": "asked", "watermark_before": "2024-03-03 00:00:00", "watermark_after": "2024-03-03 00:00:00", "signature": "dd846cd9c230ca8caafc", "planned_at": "2027-01-02T13:24:58.858810Z", "supersedes": false}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','plan','{"window": {"start": null, "end": "2024-03-03 00:00:00", "include_end": true, "include_null": true, "future_after": "2027-01-02 13:24:58.85881"}, "guard": true, "buckets": {"count": 1, "low": 0, "width": null}, "partitions": 2, "source_path": "direct", "target_path": "direct", "self_check_failed": [], "signature": "cdc89ba2949d3f12"}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','diff','{"counts": {"source_rows": 3, "target_rows": 3, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 1, "changed_cells": 1}, "column_counts": {"amount": 1}, "complete": true, "keys_truncated": false, "evidence_truncated": false}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','recheck','{"rounds": 0, "passes": 1, "read_at": "2027-01-02T13:24:58.979065Z", "position": null, "pending": 0, "standing": 1, "resolved": 0, "complete": true, "unlisted": {"source_rows": 0, "target_rows": 0, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 0, "changed_cells": 0}, "unlisted_columns": {}}');
INSERT INTO "reconcile_cards" VALUES('1809062d3df441c5','verdict','{"column_counts": {"amount": 1}, "prior": {"rechecked": 2, "resolved": 1, "still_failing": 1}, "new_issues": 0, "accepted": 0, "in_flight": 0, "window_open": false}');
CREATE TABLE reconcile_daily_totals (
	mapping TEXT NOT NULL, 
	day DATE NOT NULL, 
	runs BIGINT NOT NULL, 
	verdicts BIGINT NOT NULL, 
	passes BIGINT NOT NULL, 
	rows BIGINT NOT NULL, 
	differing_rows BIGINT NOT NULL, 
	seconds FLOAT NOT NULL, 
	open_issues BIGINT NOT NULL, 
	PRIMARY KEY (mapping, day)
);
CREATE TABLE reconcile_decisions (
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	phase TEXT NOT NULL, 
	code TEXT NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (run_id, seq), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',1,'2027-01-02 13:24:56.998216','readiness','ready','{"evaluations": 1, "waited_seconds": 0}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',2,'2027-01-02 13:24:57.009585','plan','drift_checked','{"halted": false, "changes": 0, "left_out": 0, "unverified_sides": 0}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',3,'2027-01-02 13:24:57.024724','plan','window_chosen','{"mode": "full", "cause": "asked", "depth": "full", "span_seconds": null, "delete_guard": true}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',4,'2027-01-02 13:24:57.024942','plan','proof_planned','{"source_path": "direct", "target_path": "direct", "partitions": 2, "buckets": 1, "key_ranges": false}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',5,'2027-01-02 13:24:57.060911','proof','partition_proved','{"partition": 0, "delete_guard": false, "matches": false, "source_rows": 3, "target_rows": 3, "mismatched_buckets": 1}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',6,'2027-01-02 13:24:57.072528','proof','partition_proved','{"partition": 1, "delete_guard": true, "matches": true, "source_rows": 0, "target_rows": 0, "mismatched_buckets": 0}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',7,'2027-01-02 13:24:57.073574','proof','proof_finished','{"matches": false, "source_rows": 3, "target_rows": 3}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',8,'2027-01-02 13:24:57.131956','diff','mismatches_found','{"missing_in_target": 0, "missing_in_source": 0, "changed_rows": 2}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',9,'2027-01-02 13:24:58.711885','recheck','rechecked','{"round": 1, "by_position": false, "rechecked": 2, "resolved": 0, "pending": 0}');
INSERT INTO "reconcile_decisions" VALUES('3570745036b04e38',10,'2027-01-02 13:24:58.728447','run','ended','{"status": "fail_field", "reason": null, "open_issues": 2}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',1,'2027-01-02 13:24:58.848952','readiness','ready','{"evaluations": 1, "waited_seconds": 0}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',2,'2027-01-02 13:24:58.857391','plan','drift_checked','{"halted": false, "changes": 0, "left_out": 0, "unverified_sides": 0}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',3,'2027-01-02 13:24:58.865787','plan','window_chosen','{"mode": "full", "cause": "asked", "depth": "full", "span_seconds": null, "delete_guard": true}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',4,'2027-01-02 13:24:58.865992','plan','proof_planned','{"source_path": "direct", "target_path": "direct", "partitions": 2, "buckets": 1, "key_ranges": false}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',5,'2027-01-02 13:24:58.885669','proof','partition_proved','{"partition": 0, "delete_guard": false, "matches": false, "source_rows": 3, "target_rows": 3, "mismatched_buckets": 1}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',6,'2027-01-02 13:24:58.894511','proof','partition_proved','{"partition": 1, "delete_guard": true, "matches": true, "source_rows": 0, "target_rows": 0, "mismatched_buckets": 0}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',7,'2027-01-02 13:24:58.895071','proof','proof_finished','{"matches": false, "source_rows": 3, "target_rows": 3}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',8,'2027-01-02 13:24:58.979878','diff','mismatches_found','{"missing_in_target": 0, "missing_in_source": 0, "changed_rows": 1}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',9,'2027-01-02 13:24:58.996654','verdict','prior_issues','{"rechecked": 2, "resolved": 1, "still_failing": 1}');
INSERT INTO "reconcile_decisions" VALUES('1809062d3df441c5',10,'2027-01-02 13:24:58.997357','run','ended','{"status": "fail_field", "reason": null, "open_issues": 1}');
CREATE TABLE reconcile_evidence (
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	state TEXT NOT NULL, 
	columns TEXT NOT NULL, 
	cells TEXT, 
	copies BIGINT NOT NULL, 
	PRIMARY KEY (run_id, seq), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
INSERT INTO "reconcile_evidence" VALUES('3570745036b04e38',1,'["2"]','changed','open','["amount"]','{"amount": ["20", "21"]}',1);
INSERT INTO "reconcile_evidence" VALUES('3570745036b04e38',2,'["3"]','changed','open','["amount"]','{"amount": ["30", "31"]}',1);
INSERT INTO "reconcile_evidence" VALUES('1809062d3df441c5',1,'["2"]','changed','open','["amount"]','{"amount": ["20", "21"]}',1);
CREATE TABLE reconcile_group_runs (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	dag_id TEXT, 
	dag_run_id TEXT, 
	requested_at DATETIME NOT NULL, 
	mappings JSON NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE reconcile_identity (
	id TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "reconcile_identity" VALUES('baef679089e048fa98fd5923e7882681');
CREATE TABLE reconcile_issues (
	id INTEGER NOT NULL, 
	mapping TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	state TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	columns TEXT NOT NULL, 
	source_digest TEXT, 
	target_digest TEXT, 
	unmoved_runs INTEGER NOT NULL, 
	opened_run_id TEXT NOT NULL, 
	opened_at DATETIME, 
	recurring BOOLEAN, 
	closed_run_id TEXT, 
	closed_at DATETIME, 
	accepted_by TEXT, 
	accepted_reason TEXT, 
	accepted_until DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "reconcile_issues" VALUES(1,'orders','','open','["2"]','changed','["amount"]','cfbd327c68d09d7f74177903','e2ae6feaaab754f272f27773',0,'3570745036b04e38','2027-01-02 13:24:58.721019',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "reconcile_issues" VALUES(2,'orders','','resolved','["3"]','changed','["amount"]','d83d9e3ed9fc3dd2bead0ebf','f9e7aa302c407946e4833908',0,'3570745036b04e38','2027-01-02 13:24:58.721019',NULL,'1809062d3df441c5','2027-01-02 13:24:58.991969',NULL,NULL,NULL);
CREATE TABLE reconcile_locks (
	run_id TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	name TEXT NOT NULL, 
	units INTEGER NOT NULL, 
	capacity INTEGER NOT NULL, 
	granted BOOLEAN NOT NULL, 
	priority INTEGER NOT NULL, 
	since DATETIME NOT NULL, 
	seen_at DATETIME NOT NULL, 
	PRIMARY KEY (run_id, holder, name), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
CREATE TABLE reconcile_mappings (
	name TEXT NOT NULL, 
	"group" TEXT, 
	dag_id TEXT, 
	definition JSON, 
	pairing JSON, 
	baseline JSON, 
	schema_changes JSON, 
	latest_run_id TEXT, 
	last_proven_at DATETIME, 
	open_issues BIGINT NOT NULL, 
	hold_since DATETIME, 
	hold_warned BOOLEAN NOT NULL, 
	errors_in_a_row INTEGER NOT NULL, 
	paused BOOLEAN NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "reconcile_mappings" VALUES('orders',NULL,NULL,'{"name": "orders", "source": {"table": "source", "url": "duckdb:///shop.duckdb"}, "target": {"table": "target", "url": "duckdb:///shop.duckdb"}, "watermark": "at", "recheck": {"settle": "PT0S"}}','{"key": ["id"], "columns": [{"source": "id", "target": "id", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": true, "relaxations": {}}, {"source": "amount", "target": "amount", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": false, "relaxations": {}}, {"source": "at", "target": "at", "source_type": "TIMESTAMP", "target_type": "TIMESTAMP", "is_key": false, "relaxations": {}}], "excluded": [], "target_only": []}','{"objects": "349514a05c22b7e92acb", "types": {"source": {"id": "INTEGER", "amount": "INTEGER", "at": "TIMESTAMP"}, "target": {"id": "INTEGER", "amount": "INTEGER", "at": "TIMESTAMP"}}}',NULL,'1809062d3df441c5',NULL,1,NULL,0,0,0);
CREATE TABLE reconcile_measures (
	run_id TEXT NOT NULL, 
	mapping TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	rows BIGINT NOT NULL, 
	seconds FLOAT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
INSERT INTO "reconcile_measures" VALUES('3570745036b04e38','orders','full full','2027-01-02 13:24:58.727879',3,1.04142000000000012339e-01);
INSERT INTO "reconcile_measures" VALUES('1809062d3df441c5','orders','full full','2027-01-02 13:24:58.996810',3,0.11146);
CREATE TABLE reconcile_outbox (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	mapping TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	group_run_id TEXT, 
	notice JSON NOT NULL, 
	reached JSON NOT NULL, 
	claimed_at DATETIME, 
	tries INTEGER NOT NULL, 
	sent_at DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "reconcile_outbox" VALUES(1,'2027-01-02 13:24:58.730311','orders','issue',NULL,'{"topic": "issue", "mapping": "orders", "headline": "Issue detected \u00b7 Wrong values", "text": "Missing in the target: 0. Only in the target: 0. Wrong values: 2. Open issues: 2. Look at the differing rows. Then fix the pipeline and repair the target, or accept a known difference.", "run_id": "3570745036b04e38", "group_run_id": null, "repeats": null}','[]',NULL,0,NULL);
CREATE TABLE reconcile_proofs (
	run_id TEXT NOT NULL, 
	part INTEGER NOT NULL, 
	proof JSON NOT NULL, 
	PRIMARY KEY (run_id, part), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
INSERT INTO "reconcile_proofs" VALUES('3570745036b04e38',0,'{"index": 0, "is_guard": false, "source": {"rows": 3, "fingerprint": null, "seconds": 0.00398235499983457, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "target": {"rows": 3, "fingerprint": null, "seconds": 0.00398235499983457, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "matches": false, "mismatched_buckets": [0], "mismatched_rows": 3, "read_at": "2027-01-02T13:24:57.042268+00:00"}');
INSERT INTO "reconcile_proofs" VALUES('3570745036b04e38',1,'{"index": 1, "is_guard": true, "source": {"rows": 0, "fingerprint": null, "seconds": 0.0016550049999750627, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "target": {"rows": 0, "fingerprint": null, "seconds": 0.0016550049999750627, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:57.014584'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "matches": true, "mismatched_buckets": [], "mismatched_rows": 0, "read_at": "2027-01-02T13:24:57.057747+00:00"}');
INSERT INTO "reconcile_proofs" VALUES('1809062d3df441c5',0,'{"index": 0, "is_guard": false, "source": {"rows": 3, "fingerprint": null, "seconds": 0.0021757100000741048, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "target": {"rows": 3, "fingerprint": null, "seconds": 0.0021757100000741048, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "matches": false, "mismatched_buckets": [0], "mismatched_rows": 3, "read_at": "2027-01-02T13:24:58.871858+00:00"}');
INSERT INTO "reconcile_proofs" VALUES('1809062d3df441c5',1,'{"index": 1, "is_guard": true, "source": {"rows": 0, "fingerprint": null, "seconds": 0.0014690549999158975, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "target": {"rows": 0, "fingerprint": null, "seconds": 0.0014690549999158975, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:24:58.85881'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "matches": true, "mismatched_buckets": [], "mismatched_rows": 0, "read_at": "2027-01-02T13:24:58.882391+00:00"}');
CREATE TABLE reconcile_repair_changes (
	repair_id TEXT NOT NULL, 
	chunk INTEGER NOT NULL, 
	packed TEXT NOT NULL, 
	PRIMARY KEY (repair_id, chunk), 
	FOREIGN KEY(repair_id) REFERENCES reconcile_repairs (id) ON DELETE CASCADE
);
CREATE TABLE reconcile_repairs (
	id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	mapping TEXT NOT NULL, 
	state TEXT NOT NULL, 
	changed_at DATETIME NOT NULL, 
	repair JSON NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
CREATE TABLE reconcile_runs (
	seq INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	mapping TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	status TEXT NOT NULL, 
	display_status TEXT NOT NULL, 
	"trigger" TEXT NOT NULL, 
	depth TEXT NOT NULL, 
	reason TEXT, 
	activity TEXT, 
	"group" TEXT, 
	group_run_id TEXT, 
	dag_id TEXT, 
	dag_run_id TEXT, 
	source_label TEXT, 
	target_label TEXT, 
	source_connection TEXT, 
	target_connection TEXT, 
	requested_at DATETIME NOT NULL, 
	started_at DATETIME, 
	ended_at DATETIME, 
	deadline DATETIME, 
	heartbeat_at DATETIME, 
	source_rows BIGINT NOT NULL, 
	target_rows BIGINT NOT NULL, 
	changed_rows BIGINT NOT NULL, 
	changed_cells BIGINT NOT NULL, 
	missing_in_target BIGINT NOT NULL, 
	missing_in_source BIGINT NOT NULL, 
	open_issues BIGINT NOT NULL, 
	resolved_issues BIGINT NOT NULL, 
	tolerated_rows BIGINT NOT NULL, 
	drift BOOLEAN NOT NULL, 
	review_pending BOOLEAN NOT NULL, 
	counts_partial BOOLEAN NOT NULL, 
	too_few_rows BOOLEAN NOT NULL, 
	bypass_readiness BOOLEAN NOT NULL, 
	skippable BOOLEAN NOT NULL, 
	priority INTEGER NOT NULL, 
	map_index INTEGER NOT NULL, 
	restarts INTEGER NOT NULL, 
	progress FLOAT, 
	window_mode TEXT, 
	window_start TEXT, 
	window_end TEXT, 
	process TEXT, 
	requested_by TEXT, 
	cancelled_by TEXT, 
	schedule TEXT, 
	owner TEXT, 
	overlays JSON, 
	parameters JSON, 
	data_interval JSON, 
	task_ids JSON, 
	superseded_tries JSON, 
	notes TEXT, 
	message TEXT, 
	detail TEXT, 
	PRIMARY KEY (seq), 
	UNIQUE (id)
);
INSERT INTO "reconcile_runs" VALUES(1,'3570745036b04e38','orders','','fail_field','fail_field','manual','full',NULL,NULL,NULL,NULL,NULL,NULL,'source','target','duckdb:///shop.duckdb','duckdb:///shop.duckdb','2027-01-02 13:24:56.851205','2027-01-02 13:24:56.891266','2027-01-02 13:24:58.727879','2027-01-03 13:24:56.891266','2027-01-02 13:24:58.714136',3,3,2,2,0,0,2,0,0,0,0,0,0,0,0,50,-1,0,1.0,'full',NULL,'2024-03-03 00:00:00','worker:1',NULL,NULL,NULL,NULL,'[]','{"window": "full", "start": null, "end": null, "depth": null}',NULL,'[]','[]',NULL,NULL,NULL);
INSERT INTO "reconcile_runs" VALUES(2,'1809062d3df441c5','orders','','fail_field','fail_field','manual','full',NULL,NULL,NULL,NULL,NULL,NULL,'source','target','duckdb:///shop.duckdb','duckdb:///shop.duckdb','2027-01-02 13:24:58.767816','2027-01-02 13:24:58.772048','2027-01-02 13:24:58.996810','2027-01-03 13:24:58.772048','2027-01-02 13:24:58.986769',3,3,1,1,0,0,1,1,0,0,0,0,0,0,0,50,-1,0,1.0,'full',NULL,'2024-03-03 00:00:00','worker:1',NULL,NULL,NULL,NULL,'[]','{"window": "full", "start": null, "end": null, "depth": null}',NULL,'[]','[]',NULL,NULL,NULL);
CREATE TABLE reconcile_scopes (
	mapping TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	label TEXT NOT NULL, 
	signature TEXT, 
	watermark TEXT, 
	last_full_at DATETIME, 
	last_guard_at DATETIME, 
	open_window JSON, 
	unlisted_issues BIGINT NOT NULL, 
	open_issues BIGINT NOT NULL, 
	PRIMARY KEY (mapping, scope)
);
INSERT INTO "reconcile_scopes" VALUES('orders','','','dd846cd9c230ca8caafc','2024-03-03 00:00:00','2027-01-02 13:24:58.858810','2027-01-02 13:24:58.858810',NULL,0,1);
CREATE TABLE reconcile_steps (
	run_id TEXT NOT NULL, 
	phase TEXT NOT NULL, 
	part INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	try_id TEXT NOT NULL, 
	task_id TEXT, 
	map_index INTEGER NOT NULL, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	retries INTEGER NOT NULL, 
	interruptions INTEGER NOT NULL, 
	note TEXT, 
	PRIMARY KEY (run_id, phase, part), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
INSERT INTO "reconcile_steps" VALUES('3570745036b04e38','readiness',-1,'done','869d9f7bf45345b1843449418a1cb1c1',NULL,-1,'2027-01-02 13:24:56.884095','2027-01-02 13:24:56.999817',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('3570745036b04e38','plan',-1,'done','869d9f7bf45345b1843449418a1cb1c1',NULL,-1,'2027-01-02 13:24:57.001537','2027-01-02 13:24:57.025979',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('3570745036b04e38','proof',-1,'done','869d9f7bf45345b1843449418a1cb1c1',NULL,-1,'2027-01-02 13:24:57.027312','2027-01-02 13:24:57.076584',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('3570745036b04e38','diff',-1,'done','869d9f7bf45345b1843449418a1cb1c1',NULL,-1,'2027-01-02 13:24:57.077945','2027-01-02 13:24:57.132815',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('3570745036b04e38','recheck',-1,'done','869d9f7bf45345b1843449418a1cb1c1',NULL,-1,'2027-01-02 13:24:57.134118','2027-01-02 13:24:58.712772',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('3570745036b04e38','verdict',-1,'done','869d9f7bf45345b1843449418a1cb1c1',NULL,-1,'2027-01-02 13:24:58.714115','2027-01-02 13:24:58.727879',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('1809062d3df441c5','readiness',-1,'done','b749e92f2bbb44b195200addaf180f62',NULL,-1,'2027-01-02 13:24:58.772018','2027-01-02 13:24:58.850168',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('1809062d3df441c5','plan',-1,'done','b749e92f2bbb44b195200addaf180f62',NULL,-1,'2027-01-02 13:24:58.851372','2027-01-02 13:24:58.866860',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('1809062d3df441c5','proof',-1,'done','b749e92f2bbb44b195200addaf180f62',NULL,-1,'2027-01-02 13:24:58.868007','2027-01-02 13:24:58.898035',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('1809062d3df441c5','diff',-1,'done','b749e92f2bbb44b195200addaf180f62',NULL,-1,'2027-01-02 13:24:58.899263','2027-01-02 13:24:58.980695',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('1809062d3df441c5','recheck',-1,'done','b749e92f2bbb44b195200addaf180f62',NULL,-1,'2027-01-02 13:24:58.982143','2027-01-02 13:24:58.985652',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('1809062d3df441c5','verdict',-1,'done','b749e92f2bbb44b195200addaf180f62',NULL,-1,'2027-01-02 13:24:58.986750','2027-01-02 13:24:58.996810',0,0,NULL);
CREATE TABLE reconcile_suspects (
	run_id TEXT NOT NULL, 
	chunk INTEGER NOT NULL, 
	packed TEXT NOT NULL, 
	PRIMARY KEY (run_id, chunk), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
CREATE TABLE reconcile_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT reconcile_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "reconcile_version" VALUES('0002');
CREATE INDEX reconcile_audit_by_run ON reconcile_audit (run_id);
CREATE INDEX reconcile_group_runs_by_time ON reconcile_group_runs (requested_at);
CREATE INDEX reconcile_issues_by_mapping ON reconcile_issues (mapping, state, id);
CREATE INDEX reconcile_runs_by_dag_run ON reconcile_runs (dag_id, dag_run_id);
CREATE INDEX reconcile_runs_by_display_status ON reconcile_runs (display_status, requested_at);
CREATE INDEX reconcile_runs_by_group_run ON reconcile_runs (group_run_id);
CREATE INDEX reconcile_runs_by_mapping ON reconcile_runs (mapping, requested_at, dag_id);
CREATE INDEX reconcile_runs_by_status ON reconcile_runs (status, requested_at);
CREATE INDEX reconcile_runs_by_time ON reconcile_runs (requested_at, dag_id, display_status);
CREATE INDEX reconcile_locks_by_name ON reconcile_locks (name);
CREATE INDEX reconcile_outbox_by_mapping ON reconcile_outbox (mapping);
CREATE INDEX reconcile_outbox_by_group_run ON reconcile_outbox (group_run_id);
CREATE INDEX reconcile_measures_by_kind ON reconcile_measures (mapping, kind, at);
CREATE INDEX reconcile_anomalies_by_time ON reconcile_anomalies (at);
CREATE INDEX reconcile_repairs_by_run ON reconcile_repairs (run_id);
COMMIT;
