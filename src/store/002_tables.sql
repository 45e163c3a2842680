-- What the review page lists: a row for each plan, and for each report that was asked for alone.
CREATE TABLE queue (
    id TEXT PRIMARY KEY,
    report_id TEXT NOT NULL,
    change_key TEXT NOT NULL,
    title TEXT NOT NULL,
    verdict TEXT NOT NULL,
    summary TEXT NOT NULL,
    repository TEXT NOT NULL,
    place TEXT NOT NULL,
    project TEXT NOT NULL,
    phase TEXT NOT NULL,
    listed_at BIGINT NOT NULL
);
CREATE INDEX queue_by_age ON queue (listed_at);
CREATE INDEX queue_by_change ON queue (change_key, listed_at);
CREATE INDEX queue_by_place ON queue (repository, place);

-- A report's text starts with its verdict.
INSERT INTO queue
SELECT p.id, p.report_id, p.change_key, p.title,
    CASE substr(r.body, 13, 1) WHEN 's' THEN 'safe' WHEN 'r' THEN 'risky' WHEN 'b' THEN 'breaking'
        WHEN 'c' THEN 'critical' ELSE 'unknown' END,
    '', p.repository, p.repository, '',
    CASE WHEN EXISTS (SELECT 1 FROM journal j WHERE j.plan_id = p.id AND j.step = 'done' AND j.item <> 'files')
        THEN 'written' ELSE 'planned' END,
    p.stored_at
FROM plans p JOIN reports r ON r.id = p.report_id;

-- The files that plans replace, for their diffs.
CREATE TABLE originals (
    digest TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

-- What there is to answer or announce in Slack. The body is emptied once that is done.
CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    claimed_until BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    -- The repository, or else the project, whose servers answer it.
    home TEXT NOT NULL
);
CREATE INDEX chats_waiting ON chats (received_at) WHERE body <> '';
