import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;

/** A command or a part of one. A missing list or map is empty. */
record Json(JsonNode node) {
    static final ObjectMapper MAPPER = new ObjectMapper();

    /** The options of a REST catalog. Without one, the working directory is the warehouse. */
    private static final String CATALOG = System.getProperty("catalog");

    boolean has(String key) {
        return node.hasNonNull(key);
    }

    Json get(String key) {
        return new Json(node.path(key));
    }

    boolean flag(String key) {
        return node.path(key).asBoolean();
    }

    long number(String key) {
        return node.get(key).asLong();
    }

    String text(String key) {
        return node.get(key).asText();
    }

    DataType type(String key) {
        return DataTypeJsonParser.parseDataType(node.get(key));
    }

    List<Json> list(String key) {
        List<Json> items = new ArrayList<>();
        node.path(key).forEach(item -> items.add(new Json(item)));
        return items;
    }

    List<String> texts(String key) {
        return list(key).stream().map(item -> item.node.asText()).toList();
    }

    Map<String, String> map(String key) {
        Map<String, String> entries = new LinkedHashMap<>();
        node.path(key).fields().forEachRemaining(entry -> entries.put(entry.getKey(), entry.getValue().asText()));
        return entries;
    }

    static Catalog catalog() throws Exception {
        if (CATALOG == null) {
            return CatalogFactory.createCatalog(CatalogContext.create(new Path(System.getProperty("user.dir"))));
        }
        Options options = Options.fromMap(new Json(MAPPER.readTree(CATALOG)).map("options"));
        return CatalogFactory.createCatalog(CatalogContext.create(options));
    }

    Identifier identifier() {
        return Identifier.create("oracle", text("table"));
    }

    /** The table that the command names, on the branch and with the other `options` that it gives. */
    FileStoreTable table() throws Exception {
        Map<String, String> dynamic = map("options");
        if (CATALOG != null) {
            String branch = dynamic.containsKey("branch") ? "$branch_" + dynamic.get("branch") : "";
            return (FileStoreTable) catalog().getTable(Identifier.create("oracle", text("table") + branch)).copy(dynamic);
        }
        Options location = new Options();
        // A relative path, so that no split or descriptor names a folder of this machine.
        location.set("path", "oracle.db/" + text("table"));
        if (dynamic.containsKey("branch")) location.set("branch", dynamic.get("branch"));
        return FileStoreTableFactory.create(LocalFileIO.create(), location).copy(dynamic);
    }
}
