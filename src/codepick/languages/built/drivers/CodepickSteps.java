// Takes a Java program through its steps. `steps.py` describes the protocol.
import java.io.*;
import java.lang.reflect.*;
import java.math.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;

public class CodepickSteps {
  /** The function sets this. */
  public static boolean called;
  public static final AtomicInteger running = new AtomicInteger();
  static PrintStream out;
  static String marker;

  /** A test calls this for `System.exit`, which from the program is no end of the test. */
  public static void exit(int status) {
    endTest(status == 0 ? null : new AssertionError("the test ends with status " + status));
  }

  /** `operators.py` says what this is for. Classes are initialised before the first call. */
  public static void requireInside(Object self, Object other, String ownTypes) {
    if (!called || running.get() > 0) return;
    for (Class<?> type = other == null ? null : other.getClass(); type != null; type = type.getSuperclass())
      if (type == self.getClass() || !type.isAnonymousClass() && Arrays.asList(ownTypes.split(" ")).contains(type.getSimpleName())) return;
    throw new AssertionError("the test compares by the program's own operator");
  }

  public static void joinThreads() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet())
      if (!thread.isDaemon() && thread != Thread.currentThread()) thread.join();
  }

  static synchronized void endTest(Throwable failure) {
    StringBuilder reply = new StringBuilder("\n").append(marker);
    if (failure == null) reply.append("[\"ok\",").append(called).append(']');
    else describe(failure, reply);
    System.out.flush();
    out.print(reply.append('\n'));
    Runtime.getRuntime().halt(0);
  }

  /** The arguments are the class and the method, and then each test's class. */
  public static void main(String[] names) throws Exception {
    out = new PrintStream(new FileOutputStream(FileDescriptor.out), false, "UTF-8");
    String[] lines = new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\n");
    URL[] here = {new File(".").toURI().toURL()};
    marker = lines[0];
    out.print("\n" + marker + "\n");
    for (int at = 1; at < lines.length; at++) {
      StringTokenizer words = new StringTokenizer(lines[at]);
      StringBuilder reply = new StringBuilder("\n").append(marker);
      try {
        // A loader of its own gives each step fresh static fields.
        ClassLoader loader = new URLClassLoader(here);
        if (words.nextToken().equals("c")) {
          reply.append(call(loader.loadClass(names[0]), names[1], (List<?>) read(words)));
        } else {
          Class<?> test = loader.loadClass(names[2 + ((Number) read(words)).intValue()]);
          Thread.currentThread().setContextClassLoader(loader);
          Method run = test.getDeclaredMethod("codepickRun");
          run.setAccessible(true);
          Thread.setDefaultUncaughtExceptionHandler(new Thread.UncaughtExceptionHandler() {
            public void uncaughtException(Thread thread, Throwable error) {
              endTest(error);
            }
          });
          run.invoke(instance(test));
          exit(0);
        }
      } catch (InvocationTargetException | ExceptionInInitializerError wrapper) {
        describe(wrapper.getCause(), reply);
      } catch (Throwable error) {
        describe(error, reply);
      }
      System.out.flush();
      out.print(reply.append('\n'));
    }
    Runtime.getRuntime().halt(0);
  }

  static StringBuilder call(Class<?> owner, String name, List<?> given) throws Exception {
    RuntimeException misfit = new IllegalArgumentException("it takes other arguments");
    for (Method method : owner.getDeclaredMethods()) {
      if (!method.getName().equals(name) || method.getParameterCount() != given.size()) continue;
      Object[] arguments = new Object[given.size()];
      try {
        for (int at = 0; at < arguments.length; at++)
          arguments[at] = convert(given.get(at), method.getGenericParameterTypes()[at]);
      } catch (RuntimeException error) {
        misfit = new IllegalArgumentException("an argument does not fit its type");
        continue;
      }
      Object self = Modifier.isStatic(method.getModifiers()) ? null : instance(owner);
      method.setAccessible(true);
      StringBuilder reply = put(method.invoke(self, arguments), new StringBuilder("[\"ok\","));
      if (method.getReturnType() == void.class) put(arguments, reply.append(",[[")).append(",null]]");
      return reply.append(']');
    }
    throw misfit;
  }

  static Object instance(Class<?> owner) throws Exception {
    Constructor<?> make = owner.getDeclaredConstructor();
    make.setAccessible(true);
    return make.newInstance();
  }

  static void describe(Throwable error, StringBuilder reply) {
    int line = 0;
    for (StackTraceElement frame : error.getStackTrace()) {
      boolean isOwn = "Main.java".equals(frame.getFileName()) && !frame.getClassName().contains("Codepick");
      if (isOwn && line == 0) line = frame.getLineNumber();
    }
    String status = error instanceof OutOfMemoryError ? "memory" : "error";
    String kind = error instanceof AssertionError ? "AssertionError" : error.getClass().getSimpleName();
    String message = Objects.toString(error.getMessage(), "");
    put(List.of(status, kind, message, line, ""), reply);
  }

  static Object read(StringTokenizer words) {
    String word = words.nextToken(), rest = word.substring(1);
    switch (word.charAt(0)) {
      case 'n': return null;
      case 't': return true;
      case 'f': return false;
      case 'i': return new BigInteger(rest);
      case 'd': return Double.valueOf(rest);
      case 's':
        byte[] bytes = new byte[rest.length() / 2];
        for (int at = 0; at < bytes.length; at++) bytes[at] = (byte) Integer.parseInt(rest, 2 * at, 2 * at + 2, 16);
        return new String(bytes, StandardCharsets.UTF_8);
      case 'l':
        List<Object> items = new ArrayList<>();
        for (int left = Integer.parseInt(rest); left > 0; left--) items.add(read(words));
        return items;
      default:
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int left = Integer.parseInt(rest); left > 0; left -= 2) map.put(read(words), read(words));
        return map;
    }
  }

  static Type part(Type type, int at) {
    return type instanceof ParameterizedType ? ((ParameterizedType) type).getActualTypeArguments()[at] : Object.class;
  }

  static Class<?> raw(Type type) {
    if (type instanceof ParameterizedType) return raw(((ParameterizedType) type).getRawType());
    if (type instanceof GenericArrayType)
      return Array.newInstance(raw(((GenericArrayType) type).getGenericComponentType()), 0).getClass();
    return type instanceof Class ? (Class<?>) type : Object.class;
  }

  static <T> T first(Class<?> kind, List<T> choices) {
    for (T choice : choices) if (kind.isInstance(choice)) return choice;
    throw new ClassCastException();
  }

  static Object convert(Object value, Type type) throws Exception {
    Class<?> kind = raw(type);
    if (kind == Optional.class) return Optional.ofNullable(convert(value, part(type, 0)));
    if (value == null && !kind.isPrimitive()) return null;
    switch (kind.getSimpleName()) {
      case "int": case "Integer": return ((BigInteger) value).intValueExact();
      case "long": case "Long": return ((BigInteger) value).longValueExact();
      case "short": case "Short": return ((BigInteger) value).shortValueExact();
      case "byte": case "Byte": return ((BigInteger) value).byteValueExact();
      case "double": case "Double": return ((Number) value).doubleValue();
      case "float": case "Float": return ((Number) value).floatValue();
      case "char": case "Character": return ((String) value).charAt(0);
      case "boolean": return (Boolean) value;
      case "BigDecimal": return new BigDecimal(value.toString());
    }
    if (kind.isArray()) {
      List<?> items = value instanceof String ? List.of(((String) value).split("(?<=.)")) : (List<?>) value;
      Object array = Array.newInstance(kind.getComponentType(), items.size());
      for (int at = 0; at < items.size(); at++) Array.set(array, at, convert(items.get(at), kind.getComponentType()));
      return array;
    }
    if (value instanceof Map || Map.class.isAssignableFrom(kind)) {
      Map<Object, Object> map = first(kind, List.of(new LinkedHashMap<>(), new TreeMap<>()));
      for (Map.Entry<?, ?> entry : (List.of().equals(value) ? Map.of() : (Map<?, ?>) value).entrySet())
        map.put(convert(entry.getKey(), part(type, 0)), convert(entry.getValue(), part(type, 1)));
      return map;
    }
    if (value instanceof List) {
      boolean isTuple = kind.getName().startsWith("org.javatuples.");
      List<Collection<Object>> sorts = List.of(new ArrayList<>(), new LinkedList<>(), new LinkedHashSet<>(), new TreeSet<>(), new Stack<>());
      Collection<Object> items = first(isTuple ? List.class : kind, sorts);
      for (Object item : (List<?>) value) items.add(convert(item, part(type, isTuple ? items.size() : 0)));
      return isTuple ? kind.getMethod("fromCollection", Collection.class).invoke(null, items) : items;
    }
    if (value instanceof BigInteger && kind != BigInteger.class)
      value = convert(value, ((BigInteger) value).bitLength() < 32 ? int.class : long.class);
    return kind.cast(value);
  }

  static StringBuilder put(Object value, StringBuilder out) {
    if (value instanceof Optional) return put(((Optional<?>) value).orElse(null), out);
    if (value instanceof BigInteger) return out.append("{\"int\":\"").append(((BigInteger) value).toString(16)).append("\"}");
    if (value == null || value instanceof Number || value instanceof Boolean) return out.append(value);
    if (value instanceof CharSequence || value instanceof Character || value instanceof Enum) {
      out.append('"');
      for (char letter : value.toString().toCharArray()) {
        if (letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\') out.append(letter);
        else out.append("\\u").append(Integer.toHexString(0x10000 | letter), 1, 5);
      }
      return out.append('"');
    }
    if (value instanceof Map.Entry)
      return put(Arrays.asList(((Map.Entry<?, ?>) value).getKey(), ((Map.Entry<?, ?>) value).getValue()), out);
    if (value instanceof Map) {
      Map<?, ?> map = (Map<?, ?>) value;
      return put(List.of(map.keySet().toArray(), map.values()), out.append("{\"dict\":")).append('}');
    }
    if (value instanceof Set) return put(((Set<?>) value).toArray(), out.append("{\"set\":")).append('}');
    List<Object> items = new ArrayList<>();
    if (value instanceof Iterable) for (Object item : (Iterable<?>) value) items.add(item);
    else if (value.getClass().isArray()) for (int at = 0; at < Array.getLength(value); at++) items.add(Array.get(value, at));
    else return put(value.getClass().getSimpleName(), out.append("{\"handle\":[0,")).append("]}");
    out.append('[');
    for (int at = 0; at < items.size(); at++) put(items.get(at), out.append(at > 0 ? "," : ""));
    return out.append(']');
  }
}
