import type { Command } from "commander";

export const EXAMPLES: Readonly<Record<string, string>> = {
  trawl: `
  trawl scan orders.csv --where "amount > 100" --limit 10
  trawl scan paimon:s3://lake/shop.db/orders --out orders.parquet
  trawl sql "SELECT count(*), sum(amount) FROM 'orders.csv'"
  trawl load mongodb://localhost/shop.orders s3://exports/orders
  trawl cluster
  trawl scan --help`,
  scan: `
  trawl scan paimon:./wh/shop.db/orders --where "status = 'paid'" --limit 10
  trawl scan paimon:./wh/shop.db/orders -o scan.snapshot-id=7 --profile
  trawl scan 's3://logs/2024/**/*.csv.gz' --columns time,path --out hits.parquet
  trawl scan mongodb://localhost/shop.orders --format arrow | python read.py
  trawl scan /data/events --coordinator 127.0.0.1:7070`,
  sql: `
  trawl sql "SELECT day, sum(amount) FROM 'paimon:./wh/shop.db/orders' GROUP BY day"
  trawl sql "SELECT count(*) FROM o" --table o=paimon:./wh/shop.db/orders -o o:scan.snapshot-id=7
  trawl sql "EXPLAIN SELECT max(amount) FROM 'orders.csv' WHERE id > 100"`,
  load: `
  trawl load paimon:./wh/shop.db/orders s3://exports/orders -t partition-by=day
  trawl load s3://photos/2024/ paimon:./wh/ml.db/photos -o format=listing -t blob-field=uri
  trawl load ticdc:s3://b/feed/shop/orders doris://u@fe:8030/shop.orders -o initial=tidb://u@db:4000/shop.orders \\
    --follow --state s3://b/state/orders
  trawl load mongodb://localhost/shop.orders paimon:./wh/shop.db/orders --follow --state ./state/orders`,
  compact: `
  trawl compact paimon:./wh/shop.db/orders`,
  plan: `
  trawl plan paimon:./wh/shop.db/orders --where "day = '2024-02-29'"`,
  schema: `
  trawl schema orders.csv
  trawl schema orders.csv --as doris -t table=shop.orders -t key=id
  trawl schema mongodb://localhost/shop.orders -o mongodb.schema-mode=sample`,
  ls: `
  trawl ls s3://lake/sales/
  trawl ls paimon:./wh/shop.db/orders`,
  jobs: `
  trawl jobs --state failed --format jsonl
  trawl jobs --user ada --source orders --all`,
  cluster: `
  trawl cluster --workers 4
  trawl scan paimon:./wh/shop.db/orders --coordinator 127.0.0.1:7070`,
  coordinator: `
  trawl coordinator --nats nats://127.0.0.1:4222 --http 127.0.0.1:8080`,
  worker: `
  trawl worker --nats nats://127.0.0.1:4222 --slots 8`,
};

export function addHelpExamples(program: Command): void {
  for (const command of [program, ...program.commands]) {
    const examples = EXAMPLES[command.name()];
    if (examples !== undefined) command.addHelpText("after", `\nExamples:${examples}`);
  }
}
