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
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','readiness','{"trail": [{"at": "2027-01-02T13:32:47.526976Z", "reason": null, "checks": [{"check": "watermark", "reason": null, "text": "The target has reached the source''s noted watermark."}], "source_watermark": "2024-03-03 00:00:00", "target_watermark": "2024-03-03 00:00:00", "lag_seconds": 0.0, "no_lag_reason": null}], "evaluations": 1, "tool_line": {"outcome": "not_asked", "text": "Not asked: the mapping names no replication profile.", "tool": null, "profile": null, "lag_seconds": null, "no_lag_reason": "no tool was asked"}, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "state": {"started_at": "2027-01-02T13:32:47.526976Z", "watermark_noted": true, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "position": null, "target_signature": null, "target_changed_at": null, "first_progress": {"watermark": "2024-03-03 00:00:00"}, "moved": {}}}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','definition','{"mapping": {"name": "orders", "source": {"table": "source", "url": "duckdb:///shop.duckdb"}, "target": {"table": "target", "url": "duckdb:///shop.duckdb"}, "watermark": "at", "recheck": {"settle": "PT0S"}}, "scope_label": "", "signature": "5a4edead27c8ddf73ea8", "objects": "349514a05c22b7e92acb", "rendered": "5a4edead27c8ddf73ea8"}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','usage','{"rows_fetched": 7, "bytes_fetched": 171, "database_seconds": 0.0, "metered": {}}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','schemas','{"changes": [], "left_out": [], "unverified": [], "scd_violations": {}, "reduced_fidelity": []}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','pairing','{"key": ["id"], "columns": [{"source": "id", "target": "id", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": true, "relaxations": {}}, {"source": "amount", "target": "amount", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": false, "relaxations": {}}, {"source": "at", "target": "at", "source_type": "TIMESTAMP", "target_type": "TIMESTAMP", "is_key": false, "relaxations": {}}], "excluded": [], "target_only": []}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','window','{"mode": "full", "cause": "asked", "watermark_before": null, "watermark_after": "2024-03-03 00:00:00", "signature": "dd846cd9c230ca8caafc", "planned_at": "2027-01-02T13:32:47.559868Z", "supersedes": false}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','plan','{"window": {"start": null, "end": "2024-03-03 00:00:00", "include_end": true, "include_null": true, "future_after": "2027-01-02 13:32:47.559868"}, "guard": true, "buckets": {"count": 1, "low": 0, "width": null}, "partitions": 2, "source_path": "direct", "target_path": "direct", "self_check_failed": [], "signature": "cdc89ba2949d3f12"}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','diff','{"counts": {"source_rows": 3, "target_rows": 3, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 2, "changed_cells": 2}, "column_counts": {"amount": 2}, "complete": true, "keys_truncated": false, "evidence_truncated": false}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','recheck','{"rounds": 1, "passes": 1, "read_at": "2027-01-02T13:32:48.789929Z", "position": null, "pending": 0, "standing": 2, "resolved": 0, "complete": true, "unlisted": {"source_rows": 0, "target_rows": 0, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 0, "changed_cells": 0}, "unlisted_columns": {}}');
INSERT INTO "reconcile_cards" VALUES('25dbedf6e93443b5','verdict','{"column_counts": {"amount": 2}, "prior": {"rechecked": 0, "resolved": 0, "still_failing": 0}, "new_issues": 2, "accepted": 0, "in_flight": 0, "window_open": false}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','readiness','{"trail": [{"at": "2027-01-02T13:32:48.912516Z", "reason": null, "checks": [{"check": "watermark", "reason": null, "text": "The target has reached the source''s noted watermark."}], "source_watermark": "2024-03-03 00:00:00", "target_watermark": "2024-03-03 00:00:00", "lag_seconds": 0.0, "no_lag_reason": null}], "evaluations": 1, "tool_line": {"outcome": "not_asked", "text": "Not asked: the mapping names no replication profile.", "tool": null, "profile": null, "lag_seconds": null, "no_lag_reason": "no tool was asked"}, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "state": {"started_at": "2027-01-02T13:32:48.912516Z", "watermark_noted": true, "source_watermark": "2024-03-03 00:00:00", "target_ahead": null, "position": null, "target_signature": null, "target_changed_at": null, "first_progress": {"watermark": "2024-03-03 00:00:00"}, "moved": {}}}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','definition','{"mapping": {"name": "orders", "source": {"table": "source", "url": "duckdb:///shop.duckdb"}, "target": {"table": "target", "url": "duckdb:///shop.duckdb"}, "watermark": "at", "recheck": {"settle": "PT0S"}}, "scope_label": "", "signature": "5a4edead27c8ddf73ea8", "objects": "349514a05c22b7e92acb", "rendered": "5a4edead27c8ddf73ea8"}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','usage','{"rows_fetched": 7, "bytes_fetched": 171, "database_seconds": 0.0, "metered": {}}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','schemas','{"changes": [], "left_out": [], "unverified": [], "scd_violations": {}, "reduced_fidelity": []}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','pairing','{"key": ["id"], "columns": [{"source": "id", "target": "id", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": true, "relaxations": {}}, {"source": "amount", "target": "amount", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": false, "relaxations": {}}, {"source": "at", "target": "at", "source_type": "TIMESTAMP", "target_type": "TIMESTAMP", "is_key": false, "relaxations": {}}], "excluded": [], "target_only": []}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','window','{"mode": "full", "cause": "asked", "watermark_before": "2024-03-03 00:00:00", "watermark_after": "2024-03-03 00:00:00", "signature": "dd846cd9c230ca8caafc", "planned_at": "2027-01-02T13:32:48.936424Z", "supersedes": false}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','plan','{"window": {"start": null, "end": "2024-03-03 00:00:00", "include_end": true, "include_null": true, "future_after": "2027-01-02 13:32:48.936424"}, "guard": true, "buckets": {"count": 1, "low": 0, "width": null}, "partitions": 2, "source_path": "direct", "target_path": "direct", "self_check_failed": [], "signature": "cdc89ba2949d3f12"}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','diff','{"counts": {"source_rows": 3, "target_rows": 3, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 1, "changed_cells": 1}, "column_counts": {"amount": 1}, "complete": true, "keys_truncated": false, "evidence_truncated": false}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','recheck','{"rounds": 0, "passes": 1, "read_at": "2027-01-02T13:32:49.038251Z", "position": null, "pending": 0, "standing": 1, "resolved": 0, "complete": true, "unlisted": {"source_rows": 0, "target_rows": 0, "missing_in_target": 0, "missing_in_source": 0, "changed_rows": 0, "changed_cells": 0}, "unlisted_columns": {}}');
INSERT INTO "reconcile_cards" VALUES('4438b382d15647d2','verdict','{"column_counts": {"amount": 1}, "prior": {"rechecked": 2, "resolved": 1, "still_failing": 1}, "new_issues": 0, "accepted": 0, "in_flight": 0, "window_open": false}');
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
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',1,'2027-01-02 13:32:47.542510','readiness','ready','{"evaluations": 1, "waited_seconds": 0}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',2,'2027-01-02 13:32:47.555725','plan','drift_checked','{"halted": false, "changes": 0, "left_out": 0, "unverified_sides": 0}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',3,'2027-01-02 13:32:47.569705','plan','window_chosen','{"mode": "full", "cause": "asked", "depth": "full", "span_seconds": null, "delete_guard": true}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',4,'2027-01-02 13:32:47.569939','plan','proof_planned','{"source_path": "direct", "target_path": "direct", "partitions": 2, "buckets": 1, "key_ranges": false}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',5,'2027-01-02 13:32:47.594030','proof','partition_proved','{"partition": 0, "delete_guard": false, "matches": false, "source_rows": 3, "target_rows": 3, "mismatched_buckets": 1}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',6,'2027-01-02 13:32:47.603148','proof','partition_proved','{"partition": 1, "delete_guard": true, "matches": true, "source_rows": 0, "target_rows": 0, "mismatched_buckets": 0}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',7,'2027-01-02 13:32:47.604097','proof','proof_finished','{"matches": false, "source_rows": 3, "target_rows": 3}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',8,'2027-01-02 13:32:47.643495','diff','mismatches_found','{"missing_in_target": 0, "missing_in_source": 0, "changed_rows": 2}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',9,'2027-01-02 13:32:48.790914','recheck','rechecked','{"round": 1, "by_position": false, "rechecked": 2, "resolved": 0, "pending": 0}');
INSERT INTO "reconcile_decisions" VALUES('25dbedf6e93443b5',10,'2027-01-02 13:32:48.836241','run','ended','{"status": "fail_field", "reason": null, "open_issues": 2}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',1,'2027-01-02 13:32:48.925535','readiness','ready','{"evaluations": 1, "waited_seconds": 0}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',2,'2027-01-02 13:32:48.934879','plan','drift_checked','{"halted": false, "changes": 0, "left_out": 0, "unverified_sides": 0}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',3,'2027-01-02 13:32:48.944589','plan','window_chosen','{"mode": "full", "cause": "asked", "depth": "full", "span_seconds": null, "delete_guard": true}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',4,'2027-01-02 13:32:48.944802','plan','proof_planned','{"source_path": "direct", "target_path": "direct", "partitions": 2, "buckets": 1, "key_ranges": false}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',5,'2027-01-02 13:32:48.964088','proof','partition_proved','{"partition": 0, "delete_guard": false, "matches": false, "source_rows": 3, "target_rows": 3, "mismatched_buckets": 1}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',6,'2027-01-02 13:32:48.972894','proof','partition_proved','{"partition": 1, "delete_guard": true, "matches": true, "source_rows": 0, "target_rows": 0, "mismatched_buckets": 0}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',7,'2027-01-02 13:32:48.973542','proof','proof_finished','{"matches": false, "source_rows": 3, "target_rows": 3}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',8,'2027-01-02 13:32:49.039136','diff','mismatches_found','{"missing_in_target": 0, "missing_in_source": 0, "changed_rows": 1}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',9,'2027-01-02 13:32:49.056430','verdict','prior_issues','{"rechecked": 2, "resolved": 1, "still_failing": 1}');
INSERT INTO "reconcile_decisions" VALUES('4438b382d15647d2',10,'2027-01-02 13:32:49.057110','run','ended','{"status": "fail_field", "reason": null, "open_issues": 1}');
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
INSERT INTO "reconcile_evidence" VALUES('25dbedf6e93443b5',1,'["2"]','changed','open','["amount"]','{"amount": ["20", "21"]}',1);
INSERT INTO "reconcile_evidence" VALUES('25dbedf6e93443b5',2,'["3"]','changed','open','["amount"]','{"amount": ["30", "31"]}',1);
INSERT INTO "reconcile_evidence" VALUES('4438b382d15647d2',1,'["2"]','changed','open','["amount"]','{"amount": ["20", "21"]}',1);
CREATE TABLE reconcile_group_runs (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	dag_id TEXT, 
	dag_run_id TEXT, 
	requested_at DATETIME NOT NULL, 
	mappings JSON NOT NULL, 
	left_out JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE reconcile_identity (
	id TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "reconcile_identity" VALUES('7bd889b4a8264ac4b0c9efc45e827714');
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
INSERT INTO "reconcile_issues" VALUES(1,'orders','','open','["2"]','changed','["amount"]','cfbd327c68d09d7f74177903','e2ae6feaaab754f272f27773',0,'25dbedf6e93443b5','2027-01-02 13:32:48.828118',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "reconcile_issues" VALUES(2,'orders','','resolved','["3"]','changed','["amount"]','d83d9e3ed9fc3dd2bead0ebf','f9e7aa302c407946e4833908',0,'25dbedf6e93443b5','2027-01-02 13:32:48.828118',NULL,'4438b382d15647d2','2027-01-02 13:32:49.052739',NULL,NULL,NULL);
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
INSERT INTO "reconcile_mappings" VALUES('orders',NULL,NULL,'{"name": "orders", "source": {"table": "source", "url": "duckdb:///shop.duckdb"}, "target": {"table": "target", "url": "duckdb:///shop.duckdb"}, "watermark": "at", "recheck": {"settle": "PT0S"}}','{"key": ["id"], "columns": [{"source": "id", "target": "id", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": true, "relaxations": {}}, {"source": "amount", "target": "amount", "source_type": "INTEGER", "target_type": "INTEGER", "is_key": false, "relaxations": {}}, {"source": "at", "target": "at", "source_type": "TIMESTAMP", "target_type": "TIMESTAMP", "is_key": false, "relaxations": {}}], "excluded": [], "target_only": []}','{"objects": "349514a05c22b7e92acb", "types": {"source": {"id": "INTEGER", "amount": "INTEGER", "at": "TIMESTAMP"}, "target": {"id": "INTEGER", "amount": "INTEGER", "at": "TIMESTAMP"}}}',NULL,'4438b382d15647d2',NULL,1,NULL,0,0,0);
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
INSERT INTO "reconcile_measures" VALUES('25dbedf6e93443b5','orders','full full','2027-01-02 13:32:48.835549',3,0.070627);
INSERT INTO "reconcile_measures" VALUES('4438b382d15647d2','orders','full full','2027-01-02 13:32:49.056628',3,0.091101);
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
INSERT INTO "reconcile_outbox" VALUES(1,'2027-01-02 13:32:48.838310','orders','issue',NULL,'{"topic": "issue", "mapping": "orders", "headline": "Issue detected \u00b7 Wrong values", "text": "Missing in the target: 0. Only in the target: 0. Wrong values: 2. Open issues: 2. Look at the differing rows. Then fix the pipeline and repair the target, or accept a known difference.", "run_id": "25dbedf6e93443b5", "group_run_id": null, "repeats": null}','[]',NULL,0,NULL);
CREATE TABLE reconcile_proofs (
	run_id TEXT NOT NULL, 
	part INTEGER NOT NULL, 
	proof JSON NOT NULL, 
	PRIMARY KEY (run_id, part), 
	FOREIGN KEY(run_id) REFERENCES reconcile_runs (id) ON DELETE CASCADE
);
INSERT INTO "reconcile_proofs" VALUES('25dbedf6e93443b5',0,'{"index": 0, "is_guard": false, "source": {"rows": 3, "fingerprint": null, "seconds": 0.0025934349998806283, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "target": {"rows": 3, "fingerprint": null, "seconds": 0.0025934349998806283, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "matches": false, "mismatched_buckets": [0], "mismatched_rows": 3, "read_at": "2027-01-02T13:32:47.577857+00:00"}');
INSERT INTO "reconcile_proofs" VALUES('25dbedf6e93443b5',1,'{"index": 1, "is_guard": true, "source": {"rows": 0, "fingerprint": null, "seconds": 0.0016744050001307187, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "target": {"rows": 0, "fingerprint": null, "seconds": 0.0016744050001307187, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:47.559868'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "matches": true, "mismatched_buckets": [], "mismatched_rows": 0, "read_at": "2027-01-02T13:32:47.590372+00:00"}');
INSERT INTO "reconcile_proofs" VALUES('4438b382d15647d2',0,'{"index": 0, "is_guard": false, "source": {"rows": 3, "fingerprint": null, "seconds": 0.0022512549999191833, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "target": {"rows": 3, "fingerprint": null, "seconds": 0.0022512549999191833, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"source\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp)))) s full join (select \"id\" as c0, \"amount\" as c1, \"at\" as c2, 0 as newer from \"shop\".\"main\".\"target\" where ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp)))) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0) or s.c1 is distinct from t.c1 or s.c2 is distinct from t.c2"}, "matches": false, "mismatched_buckets": [0], "mismatched_rows": 3, "read_at": "2027-01-02T13:32:48.951653+00:00"}');
INSERT INTO "reconcile_proofs" VALUES('4438b382d15647d2',1,'{"index": 1, "is_guard": true, "source": {"rows": 0, "fingerprint": null, "seconds": 0.0015946250000524742, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "target": {"rows": 0, "fingerprint": null, "seconds": 0.0015946250000524742, "sql": "select distinct cast(coalesce(s.c0, t.c0) as varchar) as r0 from (select \"id\" as c0, case when \"at\" > cast(''2024-03-03 00:00:00'' as timestamp) then 1 else 0 end as newer from \"shop\".\"main\".\"source\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp))) then 1 else 0 end = 0) s full join (select \"id\" as c0, 0 as newer from \"shop\".\"main\".\"target\" where case when ((\"at\" <= cast(''2024-03-03 00:00:00'' as timestamp)) or (\"at\" is null) or (\"at\" > cast(''2027-01-02 13:32:48.936424'' as timestamp))) then 1 else 0 end = 0) t on s.c0 is not distinct from t.c0 where s.newer is null or (t.newer is null and s.newer = 0)"}, "matches": true, "mismatched_buckets": [], "mismatched_rows": 0, "read_at": "2027-01-02T13:32:48.961902+00:00"}');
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
INSERT INTO "reconcile_runs" VALUES(1,'25dbedf6e93443b5','orders','','fail_field','fail_field','manual','full',NULL,NULL,NULL,NULL,NULL,NULL,'source','target','duckdb:///shop.duckdb','duckdb:///shop.duckdb','2027-01-02 13:32:47.419846','2027-01-02 13:32:47.447934','2027-01-02 13:32:48.835549','2027-01-03 13:32:47.447934','2027-01-02 13:32:48.820870',3,3,2,2,0,0,2,0,0,0,0,0,0,0,0,50,-1,0,1.0,'full',NULL,'2024-03-03 00:00:00','worker:1',NULL,NULL,NULL,NULL,'[]','{"window": "full", "start": null, "end": null, "depth": null}',NULL,'[]','[]',NULL,NULL,NULL);
INSERT INTO "reconcile_runs" VALUES(2,'4438b382d15647d2','orders','','fail_field','fail_field','manual','full',NULL,NULL,NULL,NULL,NULL,NULL,'source','target','duckdb:///shop.duckdb','duckdb:///shop.duckdb','2027-01-02 13:32:48.872196','2027-01-02 13:32:48.877005','2027-01-02 13:32:49.056628','2027-01-03 13:32:48.877005','2027-01-02 13:32:49.046712',3,3,1,1,0,0,1,1,0,0,0,0,0,0,0,50,-1,0,1.0,'full',NULL,'2024-03-03 00:00:00','worker:1',NULL,NULL,NULL,NULL,'[]','{"window": "full", "start": null, "end": null, "depth": null}',NULL,'[]','[]',NULL,NULL,NULL);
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
INSERT INTO "reconcile_scopes" VALUES('orders','','','dd846cd9c230ca8caafc','2024-03-03 00:00:00','2027-01-02 13:32:48.936424','2027-01-02 13:32:48.936424',NULL,0,1);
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
INSERT INTO "reconcile_steps" VALUES('25dbedf6e93443b5','readiness',-1,'done','36d4add0814a40628c73bf95a82c769a',NULL,-1,'2027-01-02 13:32:47.440982','2027-01-02 13:32:47.545054',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('25dbedf6e93443b5','plan',-1,'done','36d4add0814a40628c73bf95a82c769a',NULL,-1,'2027-01-02 13:32:47.546870','2027-01-02 13:32:47.571271',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('25dbedf6e93443b5','proof',-1,'done','36d4add0814a40628c73bf95a82c769a',NULL,-1,'2027-01-02 13:32:47.572650','2027-01-02 13:32:47.607000',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('25dbedf6e93443b5','diff',-1,'done','36d4add0814a40628c73bf95a82c769a',NULL,-1,'2027-01-02 13:32:47.608435','2027-01-02 13:32:47.644712',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('25dbedf6e93443b5','recheck',-1,'done','36d4add0814a40628c73bf95a82c769a',NULL,-1,'2027-01-02 13:32:47.646080','2027-01-02 13:32:48.819169',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('25dbedf6e93443b5','verdict',-1,'done','36d4add0814a40628c73bf95a82c769a',NULL,-1,'2027-01-02 13:32:48.820847','2027-01-02 13:32:48.835549',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('4438b382d15647d2','readiness',-1,'done','1bef13455b0344e2a62498fe486bba00',NULL,-1,'2027-01-02 13:32:48.876972','2027-01-02 13:32:48.926713',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('4438b382d15647d2','plan',-1,'done','1bef13455b0344e2a62498fe486bba00',NULL,-1,'2027-01-02 13:32:48.927995','2027-01-02 13:32:48.946125',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('4438b382d15647d2','proof',-1,'done','1bef13455b0344e2a62498fe486bba00',NULL,-1,'2027-01-02 13:32:48.947478','2027-01-02 13:32:48.976646',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('4438b382d15647d2','diff',-1,'done','1bef13455b0344e2a62498fe486bba00',NULL,-1,'2027-01-02 13:32:48.977987','2027-01-02 13:32:49.039920',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('4438b382d15647d2','recheck',-1,'done','1bef13455b0344e2a62498fe486bba00',NULL,-1,'2027-01-02 13:32:49.041210','2027-01-02 13:32:49.045299',0,0,NULL);
INSERT INTO "reconcile_steps" VALUES('4438b382d15647d2','verdict',-1,'done','1bef13455b0344e2a62498fe486bba00',NULL,-1,'2027-01-02 13:32:49.046692','2027-01-02 13:32:49.056628',0,0,NULL);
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
