import java.net.InetAddress;
import java.util.HashMap;
import java.util.Map;
import okhttp3.mockwebserver.Dispatcher;
import okhttp3.mockwebserver.MockResponse;
import okhttp3.mockwebserver.MockWebServer;
import okhttp3.mockwebserver.RecordedRequest;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.rest.RESTApi;
import org.apache.paimon.rest.RESTCatalogServer;
import org.apache.paimon.rest.RESTToken;
import org.apache.paimon.rest.auth.BearTokenAuthProvider;
import org.apache.paimon.rest.responses.ConfigResponse;
import org.apache.paimon.rest.responses.GetTableTokenResponse;

/**
 * Runs Paimon's reference REST catalog on loopback. The arguments are the warehouse's folder, its name, the bearer token
 * and the port. POST /vend/DATABASE.TABLE sets the storage credentials that the catalog hands out for a table.
 */
public final class Serve {
    private static final String VEND = "/vend/";

    public static void main(String[] args) throws Exception {
        BearTokenAuthProvider authentication = new BearTokenAuthProvider(args[2]);
        ConfigResponse config = new ConfigResponse(new HashMap<>(Map.of("prefix", "paimon")), new HashMap<>());
        RESTCatalogServer catalog = new RESTCatalogServer(args[0], authentication, config, args[1]);
        Dispatcher reference = catalog.initDispatcher(authentication);
        MockWebServer server = new MockWebServer();
        server.setDispatcher(new Dispatcher() {
            // The reference server keeps its state in plain hash maps, so it gets one request at a time.
            @Override
            public synchronized MockResponse dispatch(RecordedRequest request) throws InterruptedException {
                return request.getPath().startsWith(VEND) ? vend(catalog, request) : reference.dispatch(request);
            }
        });
        server.start(InetAddress.getByName("127.0.0.1"), Integer.parseInt(args[3]));
    }

    private static MockResponse vend(RESTCatalogServer catalog, RecordedRequest request) {
        try {
            GetTableTokenResponse given = RESTApi.fromJson(request.getBody().readUtf8(), GetTableTokenResponse.class);
            Identifier table = Identifier.fromString(request.getPath().substring(VEND.length()));
            catalog.setDataToken(table, new RESTToken(given.getToken(), given.getExpiresAtMillis()));
            return new MockResponse();
        } catch (Exception failure) {
            return new MockResponse().setResponseCode(400).setBody(failure.toString());
        }
    }
}
