import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs SQL files on Flink, one after another, inside this process.
 *
 * <p>usage: java -cp 'FLINK/lib/*' RunOnFlink.java [SETTING=VALUE]... FILE.sql...
 *
 * <p>As in widen, a 'path' is relative to its SQL file and the time zone is UTC unless set.
 */
public class RunOnFlink {
  private static final Pattern TOKEN = Pattern.compile("'[^']*'|`[^`]*`|--.*|/\\*(?s:.*?)\\*/|[^'`;/-]+|.");
  private static final Pattern PATH = Pattern.compile("'path'\\s*=\\s*'([^']*)'");
  private static final Pattern SET = Pattern.compile("(?i)SET\\s+'([^']*)'\\s*=\\s*'([^']*)'");
  private static final Pattern OPEN_STATEMENT_SET =
      Pattern.compile("(?is)\\s*EXECUTE\\s+STATEMENT\\s+SET\\b(?!.*;\\s*END\\s*$).*");

  public static void main(String[] arguments) {
    Configuration settings = new Configuration();
    for (String service : List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      settings.setString(service, "127.0.0.1");
    }
    settings.setString("table.local-time-zone", "UTC");
    settings.setString("parallelism.default", "1");
    for (String argument : arguments) {
      try {
        if (argument.endsWith(".sql")) {
          run(Path.of(argument).toAbsolutePath(), settings.clone());
        } else {
          String[] setting = argument.split("=", 2);
          settings.setString(setting[0], setting[1]);
        }
      } catch (Exception error) {
        System.err.println("Flink failed on " + argument);
        error.printStackTrace();
        System.exit(1);
      }
    }
    System.exit(0);
  }

  private static void run(Path file, Configuration settings) throws Exception {
    String text =
        PATH.matcher(Files.readString(file))
            .replaceAll(path -> Matcher.quoteReplacement("'path' = '" + file.resolveSibling(path.group(1)) + "'"));
    TableEnvironment flink = TableEnvironment.create(settings);
    for (String statement : statements(text)) {
      Matcher set = SET.matcher(statement);
      if (set.matches()) {
        flink.getConfig().set(set.group(1), set.group(2));
      } else {
        flink.executeSql(statement).await();
      }
    }
  }

  private static List<String> statements(String text) {
    List<String> statements = new ArrayList<>();
    StringBuilder current = new StringBuilder();
    for (Matcher tokens = TOKEN.matcher(text + "\n;"); tokens.find(); ) {
      String token = tokens.group();
      if (token.equals(";") && !OPEN_STATEMENT_SET.matcher(current).matches()) {
        statements.add(current.toString().strip());
        current.setLength(0);
      } else if (!token.startsWith("--")) {
        current.append(token);
      }
    }
    statements.removeIf(String::isEmpty);
    return statements;
  }
}
