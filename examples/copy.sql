-- A copy: a stream of changes becomes a table.

CREATE TABLE customer_changes (
  id BIGINT, segment STRING, city STRING,
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/customer_changes.jsonl', 'format' = 'debezium-json');

CREATE TABLE customers AS SELECT * FROM customer_changes;
