import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** Runs a statement for each line of the input, and answers each with "done". */
public class Sql {
  public static void main(String[] args) throws Exception {
    TableEnvironment flink = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    flink.getConfig().set("parallelism.default", "1").set("table.local-time-zone", "UTC");
    flink.getConfig().set("rest.bind-address", "127.0.0.1").set("jobmanager.bind-host", "127.0.0.1");
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      flink.executeSql(line).await();
      System.out.println("done");
    }
    System.exit(0);
  }
}
