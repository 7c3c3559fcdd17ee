CREATE TABLE `audit` (
	`workspace` text NOT NULL,
	`seq` integer NOT NULL,
	`prev` text NOT NULL,
	`hash` text NOT NULL,
	`entry` text NOT NULL,
	PRIMARY KEY(`workspace`, `seq`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `audit_checkpoints` ON `audit` (`workspace`,`seq`) WHERE entry ->> 'type' = 'checkpoint';--> statement-breakpoint
CREATE TABLE `audit_blocks` (
	`workspace` text NOT NULL,
	`last_seq` integer NOT NULL,
	`earliest` text NOT NULL,
	`latest` text NOT NULL,
	`terms` text NOT NULL,
	PRIMARY KEY(`workspace`, `last_seq`)
);
--> statement-breakpoint
CREATE TABLE `captures` (
	`workspace` text NOT NULL,
	`execution` text NOT NULL,
	`seq` integer NOT NULL,
	`ciphertext` text NOT NULL,
	PRIMARY KEY(`workspace`, `execution`, `seq`)
);
--> statement-breakpoint
CREATE TABLE `cursors` (
	`workspace` text NOT NULL,
	`kind` text NOT NULL,
	`seq` integer NOT NULL,
	`attempts` integer NOT NULL,
	`due_at` integer NOT NULL,
	PRIMARY KEY(`workspace`, `kind`)
);
--> statement-breakpoint
CREATE TABLE `integrations` (
	`workspace` text NOT NULL,
	`kind` text NOT NULL,
	`settings` text NOT NULL,
	`ciphertext` text NOT NULL,
	`problem` text,
	PRIMARY KEY(`workspace`, `kind`)
);
--> statement-breakpoint
CREATE TABLE `outbox` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`route` text NOT NULL,
	`notice` text NOT NULL,
	`attempts` integer NOT NULL,
	`due_at` integer,
	`posted` text,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE TABLE `bridges` (
	`workspace` text NOT NULL,
	`name` text NOT NULL,
	`token_hash` text NOT NULL,
	`created_at` integer NOT NULL,
	PRIMARY KEY(`workspace`, `name`)
);
--> statement-breakpoint
CREATE TABLE `approvals` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`user` text NOT NULL,
	`connection` text NOT NULL,
	`kind` text NOT NULL,
	`tool` text NOT NULL,
	`resource` text,
	`argument_digest` text NOT NULL,
	`versions` text NOT NULL,
	`created_at` integer NOT NULL,
	`state` text NOT NULL,
	`key_digest` text,
	`client` text NOT NULL,
	`client_name` text NOT NULL,
	`asked_by` text NOT NULL,
	`grantable` integer NOT NULL,
	`shown` text,
	`sketch` text,
	`expires_at` integer NOT NULL,
	`choice` text,
	`decided_by` text,
	`decided_at` integer,
	`execution` text,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE INDEX `approvals_by_expiry` ON `approvals` (`workspace`,`expires_at`);--> statement-breakpoint
CREATE INDEX `approvals_open` ON `approvals` (`workspace`) WHERE state in ('pending', 'allowed');--> statement-breakpoint
CREATE INDEX `approvals_precedents` ON `approvals` (`workspace`,`user`,`connection`,`tool`,`decided_at`);--> statement-breakpoint
CREATE TABLE `claims` (
	`workspace` text NOT NULL,
	`execution` text NOT NULL,
	`dispatch` integer NOT NULL,
	PRIMARY KEY(`workspace`, `execution`, `dispatch`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `executions` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`user` text NOT NULL,
	`connection` text NOT NULL,
	`kind` text NOT NULL,
	`tool` text NOT NULL,
	`resource` text,
	`argument_digest` text NOT NULL,
	`versions` text NOT NULL,
	`created_at` integer NOT NULL,
	`client` text NOT NULL,
	`access` text NOT NULL,
	`status` text NOT NULL,
	`key_digest` text,
	`intent` text NOT NULL,
	`dispatch` integer NOT NULL,
	`epoch` integer NOT NULL,
	`approval` text,
	`grant` text,
	`trace` text NOT NULL,
	`deadline` integer NOT NULL,
	`hold_until` integer NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE UNIQUE INDEX `executions_by_key` ON `executions` (`workspace`,`user`,`key_digest`) WHERE key_digest is not null;--> statement-breakpoint
CREATE INDEX `executions_held` ON `executions` (`workspace`,`hold_until`) WHERE hold_until > 0;--> statement-breakpoint
CREATE TABLE `grants` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`user` text NOT NULL,
	`connection` text NOT NULL,
	`kind` text NOT NULL,
	`tool` text NOT NULL,
	`resource` text,
	`argument_digest` text NOT NULL,
	`versions` text NOT NULL,
	`created_at` integer NOT NULL,
	`approval` text NOT NULL,
	`approver` text NOT NULL,
	`sketch` text,
	`expires_at` integer NOT NULL,
	`uses` integer NOT NULL,
	`last_used_at` integer,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE TABLE `upstream_sessions` (
	`workspace` text NOT NULL,
	`connection` text NOT NULL,
	`user` text NOT NULL,
	`opened_under` text NOT NULL,
	`ciphertext` text,
	PRIMARY KEY(`workspace`, `connection`, `user`)
);
--> statement-breakpoint
CREATE TABLE `documents` (
	`workspace` text NOT NULL,
	`digest` text NOT NULL,
	`body` text NOT NULL,
	`stored_at` integer NOT NULL,
	PRIMARY KEY(`workspace`, `digest`)
);
--> statement-breakpoint
CREATE TABLE `tools` (
	`workspace` text NOT NULL,
	`connection` text NOT NULL,
	`kind` text NOT NULL,
	`name` text NOT NULL,
	`alias` text NOT NULL,
	`digest` text NOT NULL,
	`url` text NOT NULL,
	`offered` integer NOT NULL,
	`summary` text NOT NULL,
	`hint` text,
	`unsupported` text,
	`review` text,
	`validator` text,
	PRIMARY KEY(`workspace`, `connection`, `kind`, `name`)
);
--> statement-breakpoint
CREATE TABLE `credentials` (
	`workspace` text NOT NULL,
	`connection` text NOT NULL,
	`ref` text NOT NULL,
	`user` text NOT NULL,
	`origin` text NOT NULL,
	`version` integer NOT NULL,
	`fields` text NOT NULL,
	`ciphertext` text,
	`view` text,
	PRIMARY KEY(`workspace`, `connection`, `ref`, `user`)
);
--> statement-breakpoint
CREATE TABLE `provider_sign_ins` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`user` text NOT NULL,
	`ciphertext` text NOT NULL,
	`expires_at` integer NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE TABLE `provider_tokens` (
	`workspace` text NOT NULL,
	`connection` text NOT NULL,
	`ref` text NOT NULL,
	`user` text NOT NULL,
	`origin` text NOT NULL,
	`version` integer NOT NULL,
	`ciphertext` text,
	`generation` integer NOT NULL,
	`renew_at` integer,
	`expires_at` integer,
	`lease_until` integer NOT NULL,
	`ended` integer NOT NULL,
	`scopes` text NOT NULL,
	`wanted` text NOT NULL,
	PRIMARY KEY(`workspace`, `connection`, `ref`, `user`)
);
--> statement-breakpoint
CREATE TABLE `members` (
	`workspace` text NOT NULL,
	`user` text NOT NULL,
	`email` text NOT NULL,
	`name` text NOT NULL,
	`role` text NOT NULL,
	`teams` text NOT NULL,
	`active` integer NOT NULL,
	`list_only` text,
	`version` integer NOT NULL,
	`shared_version` integer,
	PRIMARY KEY(`workspace`, `user`)
);
--> statement-breakpoint
CREATE TABLE `arrivals` (
	`workspace` text PRIMARY KEY NOT NULL,
	`after_seq` integer NOT NULL,
	`after_hash` text NOT NULL,
	`earlier` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `departures` (
	`workspace` text PRIMARY KEY NOT NULL,
	`released` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `connections` (
	`workspace` text NOT NULL,
	`name` text NOT NULL,
	`card` text NOT NULL,
	`url` text NOT NULL,
	`version` integer NOT NULL,
	`discovery` text NOT NULL,
	PRIMARY KEY(`workspace`, `name`)
);
--> statement-breakpoint
CREATE TABLE `policy_versions` (
	`workspace` text NOT NULL,
	`connection` text NOT NULL,
	`version` integer NOT NULL,
	`policy` text NOT NULL,
	`saved_at` integer NOT NULL,
	`saved_by` text NOT NULL,
	PRIMARY KEY(`workspace`, `connection`, `version`)
);
--> statement-breakpoint
CREATE TABLE `workspaces` (
	`workspace` text PRIMARY KEY NOT NULL,
	`epoch` integer NOT NULL,
	`policy` text NOT NULL,
	`policy_version` integer NOT NULL,
	`teams` text NOT NULL,
	`settings` text NOT NULL,
	`settings_version` integer NOT NULL,
	`limits_since` integer NOT NULL,
	`digest_key` text NOT NULL
);
--> statement-breakpoint
-- INSERT OR REPLACE fires neither of the last two triggers, so this one is what stops it.
CREATE TRIGGER `audit_only_next` BEFORE INSERT ON `audit`
WHEN NEW.seq IS NOT coalesce((SELECT max(seq) FROM audit WHERE workspace = NEW.workspace),
		(SELECT after_seq FROM arrivals WHERE workspace = NEW.workspace), 0) + 1
	OR NEW.prev IS NOT coalesce(
		(SELECT hash FROM audit WHERE workspace = NEW.workspace AND seq = NEW.seq - 1),
		(SELECT after_hash FROM arrivals WHERE workspace = NEW.workspace),
		'0000000000000000000000000000000000000000000000000000000000000000')
BEGIN
	SELECT RAISE(ABORT, 'The audit takes only the next row of its chain');
END;
--> statement-breakpoint
CREATE TRIGGER `audit_no_update` BEFORE UPDATE ON `audit`
BEGIN
	SELECT RAISE(ABORT, 'The audit cannot be changed');
END;
--> statement-breakpoint
CREATE TRIGGER `audit_no_delete` BEFORE DELETE ON `audit`
BEGIN
	SELECT RAISE(ABORT, 'The audit cannot be changed');
END;
--> statement-breakpoint
-- One index row for every 256 rows of the audit. packages/store/search.ts reads it, and has the same size and terms.
CREATE TRIGGER `audit_index_block` AFTER INSERT ON `audit` WHEN NEW.seq % 256 = 0
BEGIN
	INSERT INTO audit_blocks (workspace, last_seq, earliest, latest, terms)
	SELECT NEW.workspace, NEW.seq,
		min(f.value) FILTER (WHERE f.key = 'time'),
		max(f.value) FILTER (WHERE f.key = 'time'),
		json_group_array(DISTINCT iif(f.key = 'detail', 'repeats:' || (f.value ->> 'repeats'),
			f.key || ':' || iif(f.key IN ('execution', 'trace'), substr(f.value, -8), f.value))) FILTER (WHERE f.key != 'time')
	FROM audit a, json_each(a.entry) f
	WHERE a.workspace = NEW.workspace AND a.seq > NEW.seq - 256 AND f.key IN ('time', 'type', 'status', 'decision',
		'action', 'reason', 'email', 'client', 'connection', 'tool', 'execution', 'approval', 'grant', 'trace', 'detail');
END;
