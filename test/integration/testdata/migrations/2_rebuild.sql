-- +goose Up
CREATE TABLE new_teams(id INTEGER PRIMARY KEY, name TEXT NOT NULL, wins INTEGER NOT NULL DEFAULT 0);
INSERT INTO new_teams(id, name) SELECT id, name FROM teams;
DROP TABLE teams;
ALTER TABLE new_teams RENAME TO teams;

-- +goose Down
ALTER TABLE teams DROP COLUMN wins;
