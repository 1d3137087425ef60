// A warm javac. `warm.py` describes the protocol. No annotation processor runs, so no program does.
import java.io.*;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.tools.*;

public class CodepickCompiler {
  public static void main(String[] classPath) throws Exception {
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    Map<String, ByteArrayOutputStream> classes = new TreeMap<>();
    JavaFileManager files = new ForwardingJavaFileManager<>(compiler.getStandardFileManager(null, null, null)) {
      @Override
      public JavaFileObject getJavaFileForOutput(Location place, String name, JavaFileObject.Kind kind, FileObject source) {
        return new SimpleJavaFileObject(URI.create("class:///output"), kind) {
          @Override
          public OutputStream openOutputStream() {
            return classes.computeIfAbsent(name.replace('.', '/') + ".class", path -> new ByteArrayOutputStream());
          }
        };
      }
    };
    // Joining strings inline spares each program's run the start of the invokedynamic machinery.
    List<String> options = List.of("-proc:none", "-nowarn", "-Xlint:none", "-XDstringConcat=inline", "-cp", classPath[0]);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; classes.clear()) {
      String code = new String(Base64.getDecoder().decode(line), StandardCharsets.UTF_8);
      JavaFileObject source = new SimpleJavaFileObject(URI.create("Main.java"), JavaFileObject.Kind.SOURCE) {
        @Override
        public CharSequence getCharContent(boolean lenient) {
          return code;
        }

        @Override
        public boolean isNameCompatible(String name, Kind kind) {
          return !name.endsWith("-info"); // so its public class may have any name
        }
      };
      StringWriter said = new StringWriter();
      StringBuilder reply = new StringBuilder();
      if (compiler.getTask(said, files, null, options, null, List.of(source)).call()) {
        classes.forEach((name, made) -> add(reply, name, made.toByteArray()));
      } else {
        add(reply, "", said.toString().getBytes(StandardCharsets.UTF_8));
      }
      System.out.println(reply);
    }
  }

  static void add(StringBuilder reply, String name, byte[] content) {
    Base64.Encoder base64 = Base64.getEncoder();
    reply.append(base64.encodeToString(name.getBytes(StandardCharsets.UTF_8))).append(':');
    reply.append(base64.encodeToString(content)).append(' ');
  }
}
