-- name: AddBook :one
INSERT INTO books(title) VALUES (?) RETURNING *;

-- name: Lend :execrows
UPDATE books SET lent = true, due = sqlc.arg(due) WHERE id = sqlc.arg(id) AND NOT lent;

-- name: Books :many
SELECT * FROM books WHERE id IN (sqlc.slice(ids)) ORDER BY id;
