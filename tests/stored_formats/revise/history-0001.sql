BEGIN TRANSACTION;
CREATE TABLE revise_activations (
	id INTEGER NOT NULL,
	version_id INTEGER NOT NULL,
	at DATETIME NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(version_id) REFERENCES revise_versions (id)
);
INSERT INTO "revise_activations" VALUES(1,1,'2026-12-25 20:23:09.229953');
INSERT INTO "revise_activations" VALUES(2,2,'2026-12-25 20:23:11.688163');
CREATE TABLE revise_files (
	id INTEGER NOT NULL,
	path TEXT NOT NULL,
	guards JSON NOT NULL,
	PRIMARY KEY (id),
	CONSTRAINT revise_one_file_a_path UNIQUE (path)
);
INSERT INTO "revise_files" VALUES(1,'AGENTS.md','["slip"]');
CREATE TABLE revise_format (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT revise_format_pkc PRIMARY KEY (version_num)
);
INSERT INTO "revise_format" VALUES('0001');
CREATE TABLE revise_jobs (
	id INTEGER NOT NULL,
	file_id INTEGER NOT NULL,
	target_id INTEGER NOT NULL,
	rewrite_id INTEGER,
	state TEXT NOT NULL,
	owner BIGINT NOT NULL,
	agent TEXT NOT NULL,
	reason TEXT NOT NULL,
	queued_at DATETIME NOT NULL,
	started_at DATETIME,
	finished_at DATETIME,
	error TEXT,
	diagnosis TEXT,
	PRIMARY KEY (id),
	CONSTRAINT revise_job_state CHECK (state IN ('queued', 'running', 'succeeded', 'failed')),
	CONSTRAINT revise_job_rewrite CHECK ((state = 'succeeded') = (rewrite_id IS NOT NULL)),
	CONSTRAINT revise_job_error CHECK ((state = 'failed') = (error IS NOT NULL)),
	FOREIGN KEY(file_id) REFERENCES revise_files (id),
	FOREIGN KEY(target_id) REFERENCES revise_versions (id),
	FOREIGN KEY(rewrite_id) REFERENCES revise_versions (id)
);
INSERT INTO "revise_jobs" VALUES(1,1,1,NULL,'failed',2669152950689422617,'false','Too early to tell: 2 runs, and a scan needs 11.','2026-12-25 20:23:10.558108','2026-12-25 20:23:10.561291','2026-12-25 20:23:10.567746','`false` exited with status 1',NULL);
INSERT INTO "revise_jobs" VALUES(2,1,1,2,'succeeded',5702066313289654954,'cat answer.json','Too early to tell: 2 runs, and a scan needs 11.','2026-12-25 20:23:11.158224','2026-12-25 20:23:11.160830','2026-12-25 20:23:11.168024',NULL,'It names no command.');
CREATE TABLE revise_loads (
	run_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	path TEXT NOT NULL,
	sha256 TEXT,
	PRIMARY KEY (run_id, position),
	FOREIGN KEY(run_id) REFERENCES revise_runs (id) ON DELETE CASCADE
);
INSERT INTO "revise_loads" VALUES('synthetic-2',0,'AGENTS.md','e77abdf10267466cdd1a6e4f385573d78b648835c09b8d300744cb8f21814c0c');
INSERT INTO "revise_loads" VALUES('synthetic-1',0,'AGENTS.md',NULL);
CREATE TABLE revise_runs (
	id TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	troubles JSON NOT NULL,
	synthetic BOOLEAN NOT NULL,
	judged BOOLEAN NOT NULL,
	digest TEXT NOT NULL,
	turn_count INTEGER NOT NULL,
	transcript JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "revise_runs" VALUES('synthetic-1','2026-03-01 09:00:00.000000','[["slip", 0.25, 1]]',1,0,'6d45999e1c6570533310a31322dcc0e444c4281289e91909ae5db49eb89b8845',2,'[["user", "Fix it."], ["assistant", "Done, sans tests d\u00e9j\u00e0 vu."]]');
INSERT INTO "revise_runs" VALUES('synthetic-2','2026-03-02 09:00:00.000000','[["slip", 0.75, 1]]',1,0,'5ce33c0313fc9cb26a3efdee16551dfad8aadbd609ebacba7b9e69f6782643f2',2,'[["user", "Fix it."], ["assistant", "Done, sans tests d\u00e9j\u00e0 vu."]]');
CREATE TABLE revise_suggestions (
	id INTEGER NOT NULL,
	job_id INTEGER NOT NULL,
	text TEXT NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(job_id) REFERENCES revise_jobs (id)
);
INSERT INTO "revise_suggestions" VALUES(1,2,'Add a hook.');
CREATE TABLE revise_versions (
	id INTEGER NOT NULL,
	file_id INTEGER NOT NULL,
	number INTEGER NOT NULL,
	content BLOB NOT NULL,
	sha256 TEXT NOT NULL,
	parent_id INTEGER,
	created_at DATETIME NOT NULL,
	PRIMARY KEY (id),
	CONSTRAINT revise_one_version_a_number UNIQUE (file_id, number),
	FOREIGN KEY(file_id) REFERENCES revise_files (id),
	FOREIGN KEY(parent_id) REFERENCES revise_versions (id)
);
INSERT INTO "revise_versions" VALUES(1,1,1,X'232052756C65730A0A52756E207468652074657374732E0A','e77abdf10267466cdd1a6e4f385573d78b648835c09b8d300744cb8f21814c0c',NULL,'2026-12-25 20:23:09.228833');
INSERT INTO "revise_versions" VALUES(2,1,2,X'232052756C65730A0A52756E20606D616B652074657374602E0A','b1e082e560cc3c28d8b9c991f993f4ca82e3f5621609fae68492140be342744c',1,'2026-12-25 20:23:11.167239');
CREATE INDEX revise_loads_by_path ON revise_loads (path);
CREATE UNIQUE INDEX revise_one_job_a_file ON revise_jobs (file_id) WHERE state IN ('queued', 'running');
COMMIT;
