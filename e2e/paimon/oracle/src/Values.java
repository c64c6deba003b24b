import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.MultisetType;
import org.apache.paimon.types.RowType;

/** Paimon's values to and from JSON, with nothing lost. The spelling is that of `Value` in ../../script.ts. */
final class Values {
    private static final int LONGEST_SPELLED_BYTES = 1024;

    record Spelling(Function<JsonNode, Object> parse, Function<Object, Object> spell) {}

    /** By type name; filled by the releases that have more types. */
    static final Map<String, Spelling> NEWER_TYPES = new HashMap<>();

    /** Set by the releases that have both kinds of bitmap. */
    static Function<JsonNode, byte[]> parseBitmap;

    static Object parse(JsonNode json, DataType type) {
        if (json.isNull() || json.isMissingNode()) return null;
        String text = json.asText();
        return switch (type.getTypeRoot().name()) {
            case "BOOLEAN" -> json.asBoolean();
            case "TINYINT" -> Byte.valueOf(text);
            case "SMALLINT" -> Short.valueOf(text);
            case "INTEGER" -> Integer.valueOf(text);
            case "BIGINT" -> Long.valueOf(text);
            case "FLOAT" -> Float.valueOf(text);
            case "DOUBLE" -> Double.valueOf(text);
            case "DECIMAL" -> Decimal.fromBigDecimal(
                    new BigDecimal(text), ((DecimalType) type).getPrecision(), ((DecimalType) type).getScale());
            case "CHAR", "VARCHAR" -> BinaryString.fromString(text);
            case "BINARY", "VARBINARY" -> parseBytes(json);
            case "DATE" -> (int) LocalDate.parse(text).toEpochDay();
            case "TIME_WITHOUT_TIME_ZONE" -> (int) (LocalTime.parse(text).toNanoOfDay() / 1_000_000);
            case "TIMESTAMP_WITHOUT_TIME_ZONE", "TIMESTAMP_WITH_LOCAL_TIME_ZONE" ->
                    Timestamp.fromLocalDateTime(LocalDateTime.parse(text.replace("Z", "")));
            case "ARRAY" -> parseArray(json, ((ArrayType) type).getElementType());
            case "MAP" -> parseMap(json, ((MapType) type).getKeyType(), ((MapType) type).getValueType());
            case "MULTISET" -> parseMap(json, ((MultisetType) type).getElementType(), DataTypes.INT());
            case "ROW" -> parseRow(json, (RowType) type);
            default -> NEWER_TYPES.get(type.getTypeRoot().name()).parse.apply(json);
        };
    }

    static GenericRow parseRow(JsonNode json, RowType type) {
        return GenericRow.of(type.getFields().stream().map(f -> parse(json.path(f.name()), f.type())).toArray());
    }

    /** Hexadecimal, `{"repeat": text, "times": n}` for a large value, or a bitmap. */
    static byte[] parseBytes(JsonNode json) {
        if (json.isTextual()) return HexFormat.of().parseHex(json.asText().substring("0x".length()));
        if (!json.has("repeat")) return parseBitmap.apply(json);
        return json.get("repeat").asText().repeat(json.get("times").asInt()).getBytes(StandardCharsets.UTF_8);
    }

    static GenericArray parseArray(JsonNode json, DataType itemType) {
        List<Object> items = new ArrayList<>();
        json.forEach(item -> items.add(parse(item, itemType)));
        return new GenericArray(items.toArray());
    }

    private static GenericMap parseMap(JsonNode json, DataType keyType, DataType valueType) {
        Map<Object, Object> entries = new LinkedHashMap<>();
        json.forEach(entry -> entries.put(parse(entry.get(0), keyType), parse(entry.get(1), valueType)));
        return new GenericMap(entries);
    }

    static Object spell(Object value, DataType type) {
        if (value == null) return null;
        return switch (type.getTypeRoot().name()) {
            case "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER" -> value;
            case "BIGINT", "CHAR", "VARCHAR" -> value.toString();
            case "FLOAT", "DOUBLE" -> spellFloat(((Number) value).doubleValue());
            case "DECIMAL" -> ((Decimal) value).toBigDecimal().toPlainString();
            case "BINARY", "VARBINARY" -> spellBytes((byte[]) value);
            case "DATE" -> LocalDate.ofEpochDay((int) value).toString();
            case "TIME_WITHOUT_TIME_ZONE" ->
                    DateTimeFormatter.ISO_LOCAL_TIME.format(LocalTime.MIDNIGHT.plusNanos((int) value * 1_000_000L));
            case "TIMESTAMP_WITHOUT_TIME_ZONE" -> spellTimestamp((Timestamp) value);
            case "TIMESTAMP_WITH_LOCAL_TIME_ZONE" -> spellTimestamp((Timestamp) value) + "Z";
            case "ARRAY" -> spellArray((InternalArray) value, ((ArrayType) type).getElementType());
            case "MAP" -> spellMap((InternalMap) value, ((MapType) type).getKeyType(), ((MapType) type).getValueType());
            case "MULTISET" -> spellMap((InternalMap) value, ((MultisetType) type).getElementType(), DataTypes.INT());
            case "ROW" -> spellRow((InternalRow) value, (RowType) type);
            default -> NEWER_TYPES.get(type.getTypeRoot().name()).spell.apply(value);
        };
    }

    static Map<String, Object> spellRow(InternalRow row, RowType type) {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            Object value = InternalRow.createFieldGetter(type.getTypeAt(i).copy(true), i).getFieldOrNull(row);
            fields.put(type.getFields().get(i).name(), spell(value, type.getTypeAt(i)));
        }
        return fields;
    }

    private static Object spellFloat(double value) {
        return Double.isFinite(value) && Double.compare(value, -0.0) != 0 ? (Object) value : Double.toString(value);
    }

    private static String spellTimestamp(Timestamp value) {
        return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(value.toLocalDateTime());
    }

    static String spellBytes(byte[] bytes) {
        if (bytes.length <= LONGEST_SPELLED_BYTES) return "0x" + HexFormat.of().formatHex(bytes);
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(bytes);
            return bytes.length + " bytes, SHA-256 " + HexFormat.of().formatHex(digest);
        } catch (NoSuchAlgorithmException impossible) {
            throw new AssertionError(impossible);
        }
    }

    static List<Object> spellArray(InternalArray array, DataType itemType) {
        InternalArray.ElementGetter getter = InternalArray.createElementGetter(itemType.copy(true));
        List<Object> items = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) items.add(spell(getter.getElementOrNull(array, i), itemType));
        return items;
    }

    private static List<Object> spellMap(InternalMap map, DataType keyType, DataType valueType) {
        List<Object> keys = spellArray(map.keyArray(), keyType);
        List<Object> values = spellArray(map.valueArray(), valueType);
        List<Object> entries = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) entries.add(Arrays.asList(keys.get(i), values.get(i)));
        return entries;
    }
}
