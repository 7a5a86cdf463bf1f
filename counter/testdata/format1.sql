-- A table with both kinds of counter, as stored in format 1.
CREATE TABLE t(id INTEGER PRIMARY KEY, u TEXT UNIQUE, k TEXT);
INSERT INTO "t" VALUES (1, 'a', 'paid');
INSERT INTO "t" VALUES (2, 'b', 'paid');
INSERT INTO "t" VALUES (3, 'c', 'new');
CREATE TABLE "litepace_count(t)"(key BLOB UNIQUE, n INTEGER NOT NULL);
INSERT INTO "litepace_count(t)" VALUES (NULL, 3);
CREATE TABLE "litepace_count(t)state"(format INTEGER NOT NULL, filler TEXT NOT NULL, ready INTEGER NOT NULL);
INSERT INTO "litepace_count(t)state" VALUES (1, '7CK7PPKRODJ2TIJO5JRG26W3TB', 1);
CREATE TABLE "litepace_count(t)suspects"(cause, gone, key, id0);
CREATE TABLE "litepace_count(t,k)"(key "TEXT" COLLATE BINARY UNIQUE, n INTEGER NOT NULL);
INSERT INTO "litepace_count(t,k)" VALUES ('new', 1);
INSERT INTO "litepace_count(t,k)" VALUES ('paid', 2);
CREATE TABLE "litepace_count(t,k)state"(format INTEGER NOT NULL, filler TEXT NOT NULL, ready INTEGER NOT NULL);
INSERT INTO "litepace_count(t,k)state" VALUES (1, '43DLRAYUCB73FNHFU7EUZ3H5TZ', 1);
CREATE TABLE "litepace_count(t,k)suspects"(cause, gone, key, id0);
CREATE TRIGGER "litepace_count(t)before_insert" BEFORE INSERT ON "t" BEGIN
  DELETE FROM "litepace_count(t)suspects" WHERE true;
  INSERT INTO "litepace_count(t)suspects" SELECT '', false, NULL, "t"._rowid_ FROM "t" WHERE _rowid_ = NEW._rowid_;
  INSERT INTO "litepace_count(t)suspects" SELECT '', false, NULL, "t"._rowid_ FROM "t" WHERE true AND "u" COLLATE "BINARY" = NEW."u";
END;
CREATE TRIGGER "litepace_count(t)after_insert" AFTER INSERT ON "t" BEGIN
  UPDATE "litepace_count(t)" SET n = n + 1 WHERE key IS NULL;
  INSERT INTO "litepace_count(t)" SELECT NULL, 1 WHERE changes() = 0;
  UPDATE "litepace_count(t)suspects" SET gone = true WHERE cause = '' AND NOT EXISTS (SELECT 1 FROM "t" WHERE "t"._rowid_ COLLATE BINARY = "litepace_count(t)suspects".id0 AND NOT ("t"._rowid_ COLLATE BINARY = NEW._rowid_));
END;
CREATE TRIGGER "litepace_count(t)before_update" BEFORE UPDATE ON "t" BEGIN
  DELETE FROM "litepace_count(t)suspects" WHERE cause = quote(OLD._rowid_);
  INSERT INTO "litepace_count(t)suspects" SELECT quote(OLD._rowid_), false, NULL, "t"._rowid_ FROM "t" WHERE _rowid_ = NEW._rowid_ AND NOT ("t"._rowid_ COLLATE BINARY = OLD._rowid_);
  INSERT INTO "litepace_count(t)suspects" SELECT quote(OLD._rowid_), false, NULL, "t"._rowid_ FROM "t" WHERE true AND "u" COLLATE "BINARY" = NEW."u" AND NOT ("t"._rowid_ COLLATE BINARY = OLD._rowid_);
END;
CREATE TRIGGER "litepace_count(t)after_update" AFTER UPDATE ON "t" BEGIN
  UPDATE "litepace_count(t)suspects" SET gone = true WHERE cause = quote(OLD._rowid_) AND NOT EXISTS (SELECT 1 FROM "t" WHERE "t"._rowid_ COLLATE BINARY = "litepace_count(t)suspects".id0 AND NOT ("t"._rowid_ COLLATE BINARY = NEW._rowid_));
  DELETE FROM "litepace_count(t)suspects" WHERE id0 = OLD._rowid_ AND NOT (id0 = NEW._rowid_);
END;
CREATE TRIGGER "litepace_count(t)before_delete" BEFORE DELETE ON "t" BEGIN
  DELETE FROM "litepace_count(t)suspects" WHERE id0 = OLD._rowid_;
END;
CREATE TRIGGER "litepace_count(t)after_delete" AFTER DELETE ON "t" BEGIN
  UPDATE "litepace_count(t)" SET n = n + -1 WHERE key IS NULL;
  INSERT INTO "litepace_count(t)" SELECT NULL, -1 WHERE changes() = 0;
  DELETE FROM "litepace_count(t)" WHERE key IS NULL AND n = 0;
  UPDATE "litepace_count(t)suspects" SET gone = true WHERE cause = quote(OLD._rowid_) AND NOT EXISTS (SELECT 1 FROM "t" WHERE "t"._rowid_ COLLATE BINARY = "litepace_count(t)suspects".id0 AND NOT (false));
END;
CREATE TRIGGER "litepace_count(t)replaced" AFTER UPDATE ON "litepace_count(t)suspects" BEGIN
  UPDATE "litepace_count(t)" SET n = n + -1 WHERE key IS NEW.key;
  INSERT INTO "litepace_count(t)" SELECT NEW.key, -1 WHERE changes() = 0;
  DELETE FROM "litepace_count(t)" WHERE key IS NEW.key AND n = 0;
  DELETE FROM "litepace_count(t)suspects" WHERE id0 = NEW.id0;
END;
CREATE TRIGGER "litepace_count(t,k)before_insert" BEFORE INSERT ON "t" BEGIN
  DELETE FROM "litepace_count(t,k)suspects" WHERE true;
  INSERT INTO "litepace_count(t,k)suspects" SELECT '', false, "t"."k", "t"._rowid_ FROM "t" WHERE _rowid_ = NEW._rowid_;
  INSERT INTO "litepace_count(t,k)suspects" SELECT '', false, "t"."k", "t"._rowid_ FROM "t" WHERE true AND "u" COLLATE "BINARY" = NEW."u";
END;
CREATE TRIGGER "litepace_count(t,k)after_insert" AFTER INSERT ON "t" BEGIN
  UPDATE "litepace_count(t,k)" SET n = n + 1 WHERE key IS NEW."k";
  INSERT INTO "litepace_count(t,k)" SELECT NEW."k", 1 WHERE changes() = 0;
  UPDATE "litepace_count(t,k)suspects" SET gone = true WHERE cause = '' AND NOT EXISTS (SELECT 1 FROM "t" WHERE "t"._rowid_ COLLATE BINARY = "litepace_count(t,k)suspects".id0 AND NOT ("t"._rowid_ COLLATE BINARY = NEW._rowid_));
END;
CREATE TRIGGER "litepace_count(t,k)before_update" BEFORE UPDATE ON "t" BEGIN
  DELETE FROM "litepace_count(t,k)suspects" WHERE cause = quote(OLD._rowid_);
  INSERT INTO "litepace_count(t,k)suspects" SELECT quote(OLD._rowid_), false, "t"."k", "t"._rowid_ FROM "t" WHERE _rowid_ = NEW._rowid_ AND NOT ("t"._rowid_ COLLATE BINARY = OLD._rowid_);
  INSERT INTO "litepace_count(t,k)suspects" SELECT quote(OLD._rowid_), false, "t"."k", "t"._rowid_ FROM "t" WHERE true AND "u" COLLATE "BINARY" = NEW."u" AND NOT ("t"._rowid_ COLLATE BINARY = OLD._rowid_);
END;
CREATE TRIGGER "litepace_count(t,k)after_update" AFTER UPDATE ON "t" BEGIN
  UPDATE "litepace_count(t,k)suspects" SET gone = true WHERE cause = quote(OLD._rowid_) AND NOT EXISTS (SELECT 1 FROM "t" WHERE "t"._rowid_ COLLATE BINARY = "litepace_count(t,k)suspects".id0 AND NOT ("t"._rowid_ COLLATE BINARY = NEW._rowid_));
  DELETE FROM "litepace_count(t,k)suspects" WHERE id0 = OLD._rowid_ AND NOT (id0 = NEW._rowid_);
END;
CREATE TRIGGER "litepace_count(t,k)before_delete" BEFORE DELETE ON "t" BEGIN
  DELETE FROM "litepace_count(t,k)suspects" WHERE id0 = OLD._rowid_;
END;
CREATE TRIGGER "litepace_count(t,k)after_delete" AFTER DELETE ON "t" BEGIN
  UPDATE "litepace_count(t,k)" SET n = n + -1 WHERE key IS OLD."k";
  INSERT INTO "litepace_count(t,k)" SELECT OLD."k", -1 WHERE changes() = 0;
  DELETE FROM "litepace_count(t,k)" WHERE key IS OLD."k" AND n = 0;
  UPDATE "litepace_count(t,k)suspects" SET gone = true WHERE cause = quote(OLD._rowid_) AND NOT EXISTS (SELECT 1 FROM "t" WHERE "t"._rowid_ COLLATE BINARY = "litepace_count(t,k)suspects".id0 AND NOT (false));
END;
CREATE TRIGGER "litepace_count(t,k)replaced" AFTER UPDATE ON "litepace_count(t,k)suspects" BEGIN
  UPDATE "litepace_count(t,k)" SET n = n + -1 WHERE key IS NEW.key;
  INSERT INTO "litepace_count(t,k)" SELECT NEW.key, -1 WHERE changes() = 0;
  DELETE FROM "litepace_count(t,k)" WHERE key IS NEW.key AND n = 0;
  DELETE FROM "litepace_count(t,k)suspects" WHERE id0 = NEW.id0;
END;
CREATE TRIGGER "litepace_count(t,k)after_rekey" AFTER UPDATE ON "t" WHEN OLD."k" IS NOT NEW."k" BEGIN
  UPDATE "litepace_count(t,k)" SET n = n + -1 WHERE key IS OLD."k";
  INSERT INTO "litepace_count(t,k)" SELECT OLD."k", -1 WHERE changes() = 0;
  DELETE FROM "litepace_count(t,k)" WHERE key IS OLD."k" AND n = 0;
  UPDATE "litepace_count(t,k)" SET n = n + 1 WHERE key IS NEW."k";
  INSERT INTO "litepace_count(t,k)" SELECT NEW."k", 1 WHERE changes() = 0;
END;
