import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;

/** The commands that change a table. Each replies with the table's schema and snapshots. */
final class Writes {
    interface Change {
        void apply(Json command) throws Exception;
    }

    static final IOManager SPILL = IOManager.create(System.getProperty("java.io.tmpdir"));

    /** Replaced by the release that can change nested columns. */
    static Function<Json, SchemaChange> schemaChange = Writes::topLevelChange;

    static void register() {
        add("create", Writes::create);
        add("write", Writes::write);
        add("compact", Writes::compact);
        add("alter", command -> Json.catalog().alterTable(command.identifier(), schemaChange.apply(command), false));
        add("tag", Writes::tag);
        add("branch", command -> command.table().createBranch(command.text("name"), command.text("tag")));
        add("expire", Writes::expire);
    }

    static void add(String name, Change change) {
        Oracle.COMMANDS.put(name, command -> {
            change.apply(command);
            return state(command.table());
        });
    }

    static void commit(FileStoreTable table, List<CommitMessage> messages) throws Exception {
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(messages);
        }
    }

    private static Object state(FileStoreTable table) throws Exception {
        List<Object> snapshots = new ArrayList<>();
        table.snapshotManager().snapshots().forEachRemaining(snapshot -> snapshots.add(
                Map.of("id", snapshot.id(), "kind", snapshot.commitKind(), "timeMillis", snapshot.timeMillis())));
        return Map.of("fields", Json.MAPPER.readTree(table.schema().toString()).get("fields"), "snapshots", snapshots);
    }

    private static void create(Json command) throws Exception {
        Schema.Builder schema = Schema.newBuilder()
                .partitionKeys(command.texts("partitionKeys"))
                .primaryKey(command.texts("primaryKeys"))
                .options(command.map("tableOptions"));
        for (Json field : command.list("fields")) schema.column(field.text("name"), field.type("type"));
        Json.catalog().createDatabase(command.identifier().getDatabaseName(), true);
        Json.catalog().createTable(command.identifier(), schema.build(), false);
    }

    private static void write(Json command) throws Exception {
        FileStoreTable table = command.table();
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        if (command.flag("overwrite")) builder.withOverwrite();
        try (BatchTableWrite write = builder.newWrite(); BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(SPILL);
            writeRecords(command, write, table.rowType());
            commit.commit(write.prepareCommit());
        }
    }

    static void writeRecords(Json command, BatchTableWrite write, RowType type) throws Exception {
        for (Json record : command.list("records")) {
            GenericRow row = Values.parseRow(record.get("row").node(), type);
            if (record.has("kind")) row.setRowKind(RowKind.fromShortString(record.text("kind")));
            if (record.has("bucket")) write.write(row, (int) record.number("bucket"));
            else write.write(row);
        }
    }

    private static void compact(Json command) throws Exception {
        FileStoreTable table = command.table();
        Map<Object, DataSplit> buckets = new LinkedHashMap<>();
        for (DataSplit split : dataSplits(table)) {
            if (split.bucket() >= 0) buckets.put(List.of(split.partition(), split.bucket()), split);
        }
        try (BatchTableWrite write = table.newBatchWriteBuilder().newWrite()) {
            write.withIOManager(SPILL);
            for (DataSplit split : buckets.values()) {
                write.compact(split.partition(), split.bucket(), command.flag("full"));
            }
            commit(table, write.prepareCommit());
        }
    }

    static List<DataSplit> dataSplits(FileStoreTable table) {
        return table.newSnapshotReader().read().dataSplits();
    }

    private static void tag(Json command) throws Exception {
        if (!command.has("retainedMillis")) command.table().createTag(command.text("name"));
        else command.table().createTag(command.text("name"), Duration.ofMillis(command.number("retainedMillis")));
    }

    private static void expire(Json command) throws Exception {
        int keep = (int) command.number("keep");
        ExpireConfig config = ExpireConfig.builder()
                .snapshotRetainMin(keep)
                .snapshotRetainMax(keep)
                .snapshotMaxDeletes(Short.MAX_VALUE)
                .build();
        command.table().newExpireSnapshots().config(config).expire();
    }

    static SchemaChange topLevelChange(Json command) {
        String column = command.texts("column").get(0);
        return switch (command.text("change")) {
            case "add" -> SchemaChange.addColumn(column, command.type("type"));
            case "drop" -> SchemaChange.dropColumn(column);
            case "rename" -> SchemaChange.renameColumn(column, command.text("name"));
            case "retype" -> SchemaChange.updateColumnType(column, command.type("type"));
            case "move-first" -> SchemaChange.updateColumnPosition(SchemaChange.Move.first(column));
            case "set-option" -> SchemaChange.setOption(column, command.text("value"));
            case "remove-option" -> SchemaChange.removeOption(column);
            default -> throw new IllegalArgumentException(command.text("change"));
        };
    }
}
