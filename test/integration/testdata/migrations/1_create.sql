-- +goose Up
CREATE TABLE teams(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE players(team INTEGER NOT NULL REFERENCES teams ON DELETE CASCADE);
INSERT INTO teams VALUES (1, 'red');
INSERT INTO players VALUES (1), (1);

-- +goose Down
DROP TABLE players;
DROP TABLE teams;
