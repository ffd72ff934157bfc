version: 1
db:
  host: ${DB_HOST}
  port: ${DB_PORT:-5432}
  database: ${DB_NAME}
  user: ${DB_USER}
  password: ${DB_PASSWORD:-}
  application_name: nightly accounts
reject-limit: 1
