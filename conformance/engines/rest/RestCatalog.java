import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/**
 * Serves Iceberg's own REST servlet on loopback, which its stock launcher cannot be told to do.
 * The arguments are the port, a folder for the database and new tables, and the S3 endpoint.
 */
class RestCatalog {
  public static void main(String[] args) throws Exception {
    Map<String, String> properties = Map.of(
        "type", "jdbc",
        "uri", "jdbc:sqlite:" + args[1] + "/catalog.db",
        "clients", "1", // SQLite fails a second writer at once
        "warehouse", args[1],
        "io-impl", "org.apache.iceberg.io.ResolvingFileIO",
        "s3.endpoint", args[2],
        "s3.path-style-access", "true");
    Catalog catalog = CatalogUtil.buildIcebergCatalog("test", properties, new Configuration());

    ServletContextHandler handler = new ServletContextHandler();
    handler.addServlet(new RESTCatalogServlet(new RESTCatalogAdapter(catalog)), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    server.setHandler(handler);
    server.start();
  }
}
