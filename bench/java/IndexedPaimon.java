import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.fs.SeekableInputStreamWrapper;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.FileSystemCatalog;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.types.DataTypes;

/**
 * "write WAREHOUSE keyed|append COMMITS" writes bench.db/readings, with 100 files a commit. "find TABLE COLUMN VALUE" prints
 * the ids of the matching rows, and then how many bytes it read of all the table's files.
 */
public final class IndexedPaimon {
    private static final int BUCKETS = 100;
    private static final int ROWS_IN_FILE = 200;
    private static final AtomicLong BYTES = new AtomicLong();

    /** The keyed table's index is small enough to lie in the manifests. The other's lies in files of its own. */
    private static final Map<String, String> KEYED = Map.of(
            "file-index.bloom-filter.columns", "device",
            "file-index.bloom-filter.device.items", "220",
            "file-index.bloom-filter.device.fpp", "0.001");
    private static final Map<String, String> APPEND = Map.of(
            "bucket-key", "id",
            "file-index.bloom-filter.columns", "device",
            "file-index.bloom-filter.device.items", "1000",
            "file-index.bloom-filter.device.fpp", "0.01",
            "file-index.bitmap.columns", "site",
            "file-index.range-bitmap.columns", "amount");

    public static void main(String[] args) throws Exception {
        if (args[0].equals("write")) write(new Path(args[1]), args[2].equals("keyed"), Integer.parseInt(args[3]));
        else find(new Path(args[1]), args[2], args[3]);
        System.exit(0); // Paimon leaves thread pools running.
    }

    private static void write(Path warehouse, boolean isKeyed, int commits) throws Exception {
        Schema schema = Schema.newBuilder()
                .column("id", DataTypes.BIGINT())
                .column("device", DataTypes.STRING())
                .column("site", DataTypes.BIGINT())
                .column("amount", DataTypes.BIGINT())
                .column("score", DataTypes.DOUBLE())
                .primaryKey(isKeyed ? List.of("id") : List.of())
                .options(isKeyed ? KEYED : APPEND)
                .option("bucket", String.valueOf(BUCKETS))
                .option("write-only", "true")
                .build();
        Catalog catalog = new FileSystemCatalog(LocalFileIO.create(), warehouse);
        Identifier name = Identifier.create("bench", "readings");
        catalog.createDatabase("bench", false);
        catalog.createTable(name, schema, false);
        for (long id = 0; id < (long) commits * BUCKETS * ROWS_IN_FILE; ) {
            BatchWriteBuilder builder = catalog.getTable(name).newBatchWriteBuilder();
            try (BatchTableWrite write = builder.newWrite(); BatchTableCommit commit = builder.newCommit()) {
                for (long end = id + BUCKETS * ROWS_IN_FILE; id < end; id++) write.write(rowOf(id));
                commit.commit(write.prepareCommit());
            }
        }
    }

    /** Every file has values from all over each column's range, but for the id's. */
    private static InternalRow rowOf(long id) {
        long scattered = id * 2_654_435_761L % 4_294_967_291L;
        return GenericRow.of(id, BinaryString.fromString("device-" + scattered), scattered % 200_000, scattered, Math.sqrt(id));
    }

    private static void find(Path path, String column, String text) throws Exception {
        FileStoreTable table = FileStoreTableFactory.create(new CountingFileIO(), path);
        Object value = column.equals("device") ? BinaryString.fromString(text) : Long.valueOf(text);
        int index = table.rowType().getFieldIndex(column);
        ReadBuilder builder = table.newReadBuilder().withFilter(new PredicateBuilder(table.rowType()).equal(index, value));
        builder.newScan().plan().splits().parallelStream().forEach(split -> printIds(builder, split));
        System.out.println(BYTES.get());
    }

    private static void printIds(ReadBuilder builder, Split split) {
        try {
            builder.newRead().executeFilter().createReader(split).forEachRemaining(row -> System.out.println(row.getLong(0)));
        } catch (IOException failure) {
            throw new java.io.UncheckedIOException(failure);
        }
    }

    private static final class CountingFileIO extends LocalFileIO {
        @Override
        public SeekableInputStream newInputStream(Path path) throws IOException {
            return new SeekableInputStreamWrapper(super.newInputStream(path)) {
                @Override
                public int read() throws IOException {
                    int value = super.read();
                    if (value >= 0) BYTES.incrementAndGet();
                    return value;
                }

                @Override
                public int read(byte[] into, int offset, int length) throws IOException {
                    int count = super.read(into, offset, length);
                    if (count > 0) BYTES.addAndGet(count);
                    return count;
                }
            };
        }
    }
}
