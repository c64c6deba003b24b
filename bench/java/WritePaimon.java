import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.source.Split;

/**
 * WritePaimon SOURCE WAREHOUSE KEY BUCKETS: copies a table into bench.keyed, which has a primary key, with a writer on each core.
 * No key repeats, so it is spared the shuffle that an engine would do. Like trawl's load, it does not compact.
 */
public final class WritePaimon {
    public static void main(String[] args) throws Exception {
        Table source = FileStoreTableFactory.create(LocalFileIO.create(), new Path(args[0]));
        Schema.Builder schema = Schema.newBuilder().primaryKey(args[2]).option("bucket", args[3]).option("write-only", "true");
        source.rowType().getFields().forEach(field -> schema.column(field.name(), field.type()));
        Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(new Path(args[1])));
        catalog.createDatabase("bench", false);
        catalog.createTable(Identifier.create("bench", "keyed"), schema.build(), false);
        BatchWriteBuilder builder = catalog.getTable(Identifier.create("bench", "keyed")).newBatchWriteBuilder();
        Table cut = source.copy(java.util.Map.of("source.split.target-size", "1 mb"));
        List<Split> splits = cut.newReadBuilder().newScan().plan().splits();
        int cores = Runtime.getRuntime().availableProcessors();
        List<CommitMessage> messages = new ArrayList<>();
        IntStream.range(0, cores).parallel()
                .mapToObj(core -> write(cut, builder, splits.subList(splits.size() * core / cores, splits.size() * (core + 1) / cores)))
                .forEachOrdered(messages::addAll);
        try (BatchTableCommit commit = builder.newCommit()) {
            commit.commit(messages);
        }
        System.exit(0); // Paimon leaves thread pools running.
    }

    private static List<CommitMessage> write(Table source, BatchWriteBuilder builder, List<Split> splits) {
        try (BatchTableWrite write = builder.newWrite(); IOManager spill = IOManager.create(System.getProperty("java.io.tmpdir"));
                RecordReaderIterator<InternalRow> rows = new RecordReaderIterator<>(source.newReadBuilder().newRead().createReader(splits))) {
            write.withIOManager(spill);
            while (rows.hasNext()) write.write(rows.next());
            return write.prepareCommit();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }
}
