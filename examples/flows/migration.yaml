# Adds a column to a SQLite database, after a backup, and proves that no row was lost.
# It needs the `sqlite3` program, and a table `users` with a column `email`.
flow: migration
strict: true
params:
  database: {type: string, default: app.db}

steps:
  - id: before
    run: sqlite3 -readonly ${{ params.database }} 'SELECT count(*) FROM users'
    effect: readonly
    preflight:
      - file: ${{ params.database }}

  - id: backup
    run: sqlite3 -readonly ${{ params.database }} .dump > ${{ params.database }}.backup.sql
    idempotent: true
    expect:
      - file: ${{ params.database }}.backup.sql
        contains: COMMIT;

  - id: migrate
    run: |
      sqlite3 -bail ${{ params.database }} <<'SQL'
      BEGIN IMMEDIATE;
      ALTER TABLE users ADD COLUMN domain TEXT;
      UPDATE users SET domain = lower(substr(email, instr(email, '@') + 1));
      PRAGMA user_version = 2;
      COMMIT;
      SQL
    timeout: 10m
    retry: 3
    # The version changes in the same transaction, so it tells whether a cut-off try committed.
    done_if: &migrated
      - run: test "$(sqlite3 -readonly ${{ params.database }} 'PRAGMA user_version')" = 2
    expect: *migrated
    on_fail: {ask: "The migration failed, and a backup lies beside the database. Is it migrated?"}

  - id: after
    run: sqlite3 -readonly ${{ params.database }} 'SELECT count(*) FROM users'
    effect: readonly

  - id: sound
    assert:
      - ${{ steps.after.output.stdout == steps.before.output.stdout }}
      - id: integrity
        run: test "$(sqlite3 -readonly ${{ params.database }} 'PRAGMA integrity_check')" = ok

outputs:
  backup: ${{ params.database }}.backup.sql
