#!/bin/sh
# Runs PgBouncer in transaction mode, in front of the PostgreSQL that the PG* variables name.
set -eu
umask 077
cd "$(mktemp -d)"

printf '"likelier" "%s"\n' "$(printf %s "$PGPASSWORD" | sed 's/"/""/g')" > users.txt
cat > pgbouncer.ini <<INI
[databases]
* = host=${PGHOST:-database} port=${PGPORT:-5432}

[pgbouncer]
listen_addr = ${LISTEN_ADDRESS:-*}
listen_port = ${LISTEN_PORT:-6432}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 40
max_client_conn = 1000
server_login_retry = 1
query_wait_timeout = 10
log_connections = 0
log_disconnections = 0
INI
exec /usr/sbin/pgbouncer pgbouncer.ini
