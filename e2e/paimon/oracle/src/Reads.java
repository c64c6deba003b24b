import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataOutputViewStreamWrapper;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.system.AuditLogTable;
import org.apache.paimon.table.system.SystemTableLoader;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InstantiationUtil;

/** Java's answer to a read. Unless `pushDown` is set, whole rows are read, and then tested. */
final class Reads {
    interface Serializer {
        byte[] serialize(Split split) throws IOException;
    }

    /** Set by the releases that have row tracking, SplitSerializer and IncrementalSplit. */
    static Function<FileStoreTable, Table> withRowIds;
    static Serializer framed;
    static UnaryOperator<Split> earlierSide;

    static Object read(Json command) throws Exception {
        FileStoreTable stored = command.table();
        Table table = command.flag("auditLog") ? new AuditLogTable(stored) : stored;
        if (command.flag("rowIds")) table = withRowIds.apply(stored);
        if (command.has("system")) table = SystemTableLoader.load(command.text("system"), stored);
        RowType type = table.rowType();
        Predicate filter = command.has("filter") ? predicate(command.get("filter"), type) : null;
        ReadBuilder builder = table.newReadBuilder();
        if (command.flag("pushDown")) builder = builder.withFilter(filter);
        List<Object> splits = new ArrayList<>();
        for (Split split : builder.newScan().plan().splits()) {
            List<Object> rows = new ArrayList<>();
            Split read = command.flag("earlierSide") ? earlierSide.apply(split) : split;
            builder.newRead().withIOManager(Writes.SPILL).createReader(read).forEachRemaining(row -> {
                if (isShown(row, command) && (filter == null || filter.test(row))) {
                    rows.add(Values.spellRow(row, type).values());
                }
            });
            byte[] bytes = command.has("serialize") ? serialize(split, command.text("serialize")) : new byte[0];
            splits.add(Map.of("bytes", bytes, "rows", rows));
        }
        return Map.of("columns", type.getFieldNames(), "splits", splits);
    }

    /** The core reader hands retracts on, and batch SQL drops them. */
    private static boolean isShown(InternalRow row, Json command) {
        return command.flag("auditLog") || row.getRowKind().isAdd();
    }

    private static byte[] serialize(Split split, String how) throws IOException {
        if (how.equals("object")) return InstantiationUtil.serializeObject(split);
        if (how.equals("framed") || !(split instanceof DataSplit)) return framed.serialize(split);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        ((DataSplit) split).serialize(new DataOutputViewStreamWrapper(bytes));
        return bytes.toByteArray();
    }

    private static Predicate predicate(Json filter, RowType type) {
        String operator = filter.text("operator");
        List<Predicate> operands = filter.list("operands").stream().map(part -> predicate(part, type)).toList();
        if (operator.equals("AND")) return PredicateBuilder.and(operands);
        if (operator.equals("OR")) return PredicateBuilder.or(operands);
        int column = type.getFieldIndex(filter.text("column"));
        List<Object> values =
                filter.list("values").stream().map(value -> Values.parse(value.node(), type.getTypeAt(column))).toList();
        PredicateBuilder tests = new PredicateBuilder(type);
        return switch (operator) {
            case "=" -> tests.equal(column, values.get(0));
            case "<>" -> tests.notEqual(column, values.get(0));
            case "<" -> tests.lessThan(column, values.get(0));
            case "<=" -> tests.lessOrEqual(column, values.get(0));
            case ">" -> tests.greaterThan(column, values.get(0));
            case ">=" -> tests.greaterOrEqual(column, values.get(0));
            case "IN" -> tests.in(column, values);
            case "NOT IN" -> tests.notIn(column, values);
            case "IS NULL" -> tests.isNull(column);
            case "IS NOT NULL" -> tests.isNotNull(column);
            default -> throw new IllegalArgumentException(operator);
        };
    }
}
