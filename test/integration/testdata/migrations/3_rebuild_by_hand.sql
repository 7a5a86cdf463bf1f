-- +goose NO TRANSACTION
-- +goose Up
PRAGMA foreign_keys = OFF;
BEGIN;
CREATE TABLE new_teams(id INTEGER PRIMARY KEY, name TEXT NOT NULL, wins INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO new_teams SELECT * FROM teams;
DROP TABLE teams;
ALTER TABLE new_teams RENAME TO teams;
COMMIT;
PRAGMA foreign_keys = ON;
VACUUM;

-- +goose Down
SELECT 1;
