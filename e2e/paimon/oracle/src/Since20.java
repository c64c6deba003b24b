import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.paimon.Snapshot;
import org.apache.paimon.append.dataevolution.DataEvolutionCompactCoordinator;
import org.apache.paimon.append.dataevolution.DataEvolutionCompactTask;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.BinaryVector;
import org.apache.paimon.data.Blob;
import org.apache.paimon.data.BlobData;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.variant.GenericVariant;
import org.apache.paimon.data.variant.Variant;
import org.apache.paimon.deletionvectors.Bitmap64DeletionVector;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.fs.Path;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.migrate.FileMetaUtils;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.query.LocalTableQuery;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.IncrementalSplit;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.SplitSerializer;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.utils.RoaringBitmap32;
import org.apache.paimon.utils.RoaringBitmap64;

/** What needs Paimon 2.0: newer types, framed splits, and today's ways to delete from and compact an append table. */
final class Since20 {
    static void register() {
        Values.NEWER_TYPES.put("BLOB", new Values.Spelling(
                json -> new BlobData(Values.parseBytes(json)), blob -> Values.spellBytes(((Blob) blob).toData())));
        Values.NEWER_TYPES.put("VECTOR", new Values.Spelling(
                json -> BinaryVector.fromInternalArray(Values.parseArray(json, DataTypes.FLOAT()), DataTypes.FLOAT()),
                vector -> Values.spellArray((InternalArray) vector, DataTypes.FLOAT())));
        Values.NEWER_TYPES.put("VARIANT", new Values.Spelling(
                json -> GenericVariant.fromJson(json.toString()), variant -> spellVariant((Variant) variant)));
        Values.parseBitmap = Since20::parseBitmap;
        Writes.add("adopt", Since20::adopt);
        Reads.framed = SplitSerializer::serialize;
        Reads.earlierSide = Since20::earlierSide;
        Oracle.COMMANDS.put("lookup", Since20::lookup);
        Writes.add("delete-positions", Since20::deletePositions);
        Writes.add("compact-columns", Since20::compactColumns);
    }

    /** Finds each record's key as a lookup join does: in the bucket of its hash, and in the newest file that has it. */
    private static Object lookup(Json command) throws Exception {
        FileStoreTable table = command.table();
        RowKeyExtractor keys = table.createRowKeyExtractor();
        List<Object> rows = new ArrayList<>();
        try (LocalTableQuery query = table.newLocalTableQuery().withIOManager(Writes.SPILL)) {
            for (DataSplit split : Writes.dataSplits(table)) {
                query.refreshFiles(split.partition(), split.bucket(), List.of(), split.dataFiles());
            }
            for (Json record : command.list("records")) {
                keys.setRecord(Values.parseRow(record.get("row").node(), table.rowType()));
                InternalRow row = query.lookup(keys.partition(), keys.bucket(), keys.trimmedPrimaryKey());
                rows.add(row == null ? null : Values.spellRow(row, table.rowType()).values());
            }
        }
        return Map.of("rows", rows);
    }

    /** `{"rbm32": runs}` or `{"rbm64": runs}`, where a run is its first value and its length. */
    private static byte[] parseBitmap(JsonNode json) {
        boolean isWide = json.has("rbm64");
        RoaringBitmap32 narrow = new RoaringBitmap32();
        RoaringBitmap64 wide = new RoaringBitmap64();
        for (JsonNode run : json.get(isWide ? "rbm64" : "rbm32")) {
            for (long value = run.get(0).asLong(); value < run.get(0).asLong() + run.get(1).asLong(); value++) {
                if (isWide) wide.add(value);
                else narrow.add((int) value);
            }
        }
        try {
            return isWide ? wide.serialize() : narrow.serialize();
        } catch (IOException impossible) {
            throw new AssertionError(impossible);
        }
    }

    private static void adopt(Json command) throws Exception {
        FileStoreTable table = command.table();
        Path bucket = table.store().pathFactory().bucketPath(BinaryRow.EMPTY_ROW, 0);
        table.fileIO().mkdirs(bucket);
        List<DataFileMeta> files = FileMetaUtils.construct(table.fileIO(), table.coreOptions().formatType(),
                command.text("folder"), table, file -> true, bucket, new HashMap<>());
        Writes.commit(table, List.of(FileMetaUtils.createCommitMessage(BinaryRow.EMPTY_ROW, -1, files)));
    }

    /** A diff from nothing to the files of a diff's start, which gives the rows that Java compared with. */
    private static Split earlierSide(Split split) {
        if (!(split instanceof IncrementalSplit diff)) return split;
        return new IncrementalSplit(diff.snapshotId(), diff.partition(), diff.bucket(), diff.totalBuckets(),
                List.of(), List.of(), diff.beforeFiles(), diff.beforeDeletionFiles(), false);
    }

    private static Object spellVariant(Variant variant) {
        return Map.of("value", Values.spellBytes(variant.value()), "metadata", Values.spellBytes(variant.metadata()));
    }

    /** Masks about a third of the rows of one split of an unbucketed append table, as Spark's DELETE does. */
    private static void deletePositions(Json command) throws Exception {
        FileStoreTable table = command.table();
        Random random = new Random(command.number("seed"));
        List<DataSplit> splits = Writes.dataSplits(table);
        if (splits.isEmpty()) return;
        DataSplit split = splits.get(random.nextInt(splits.size()));
        Snapshot latest = table.snapshotManager().latestSnapshot();
        BaseAppendDeleteFileMaintainer vectors = BaseAppendDeleteFileMaintainer.forUnawareAppend(
                table.store().newIndexFileHandler(), latest, split.partition());
        for (DataFileMeta file : filesWithVectors(table, split)) {
            boolean wide = table.coreOptions().deletionVectorBitmap64();
            DeletionVector vector = wide ? new Bitmap64DeletionVector() : new BitmapDeletionVector();
            random.longs(file.rowCount() / 3 + 1, 0, file.rowCount()).forEach(vector::delete);
            vectors.notifyNewDeletionVector(file.fileName(), vector);
        }
        List<IndexFileMeta> added = new ArrayList<>();
        List<IndexFileMeta> removed = new ArrayList<>();
        for (IndexManifestEntry entry : vectors.persist()) {
            (entry.kind() == FileKind.ADD ? added : removed).add(entry.indexFile());
        }
        DataIncrement increment = new DataIncrement(List.of(), List.of(), List.of(), added, removed);
        Writes.commit(table, List.of(
                new CommitMessageImpl(split.partition(), 0, -1, increment, CompactIncrement.emptyIncrement())));
    }

    /** Under data evolution only the oldest file of a range of rows may have a vector. */
    private static List<DataFileMeta> filesWithVectors(FileStoreTable table, DataSplit split) {
        if (!table.coreOptions().dataEvolutionEnabled()) return split.dataFiles();
        return split.dataFiles().stream()
                .filter(file -> !file.fileName().endsWith(".blob"))
                .min(Comparator.comparing(DataFileMeta::maxSequenceNumber).thenComparing(DataFileMeta::fileName))
                .stream()
                .toList();
    }

    private static void compactColumns(Json command) throws Exception {
        FileStoreTable table = command.table();
        Snapshot latest = table.snapshotManager().latestSnapshot();
        List<CommitMessage> messages = new ArrayList<>();
        for (DataEvolutionCompactTask task : new DataEvolutionCompactCoordinator(table, true, false, latest).plan()) {
            messages.add(task.doCompact(table, "compaction"));
        }
        Writes.commit(table, messages);
    }
}
