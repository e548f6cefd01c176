package mr;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.List;

/** The answering end of a pair of pipes. link.rs describes the messages. */
final class Link {
    private static final int BUFFER = 1 << 16;

    private final DataInputStream in;
    private final DataOutputStream out;

    Link(InputStream in, OutputStream out) {
        this.in = new DataInputStream(new BufferedInputStream(in, BUFFER));
        this.out = new DataOutputStream(new BufferedOutputStream(out, BUFFER));
    }

    /** A verb, and arguments that are taken in order. */
    static final class Request {
        private final ArrayDeque<byte[]> fields;
        final String verb;

        private Request(ArrayDeque<byte[]> fields) {
            this.fields = fields;
            verb = text();
        }

        boolean hasMore() {
            return !fields.isEmpty();
        }

        byte[] bytes() {
            return fields.remove();
        }

        String text() {
            return new String(bytes(), UTF_8);
        }

        long number() {
            return Long.parseLong(text());
        }

        int index() {
            return Math.toIntExact(number());
        }
    }

    /** Throws {@link java.io.EOFException} once the other end has gone. */
    Request receive() throws IOException {
        ArrayDeque<byte[]> fields = new ArrayDeque<>();
        for (int left = in.readInt(); left > 0; left--) {
            byte[] field = new byte[in.readInt()];
            in.readFully(field);
            fields.add(field);
        }
        return new Request(fields);
    }

    /** Each field is a byte array, or is sent as its text. */
    void reply(List<?> fields) {
        send("ok", fields);
    }

    void refuse(Throwable cause) {
        if (cause instanceof Failure && ((Failure) cause).error != null) {
            send("failed", List.of(((Failure) cause).error));
        } else {
            String message = cause.getMessage() == null ? cause.toString() : cause.getMessage();
            send("error", List.of(message.lines().findFirst().orElse("")));
        }
    }

    private void send(String status, List<?> fields) {
        try {
            out.writeInt(1 + fields.size());
            put(status);
            for (Object field : fields) {
                put(field);
            }
            out.flush();
        } catch (IOException gone) {
            // A program may finish on one thread while another waits for a reply. Its last message
            // is then still in the pipe, so only receive can tell how it ended.
        }
    }

    private void put(Object field) throws IOException {
        byte[] bytes = field instanceof byte[] ? (byte[]) field : field.toString().getBytes(UTF_8);
        out.writeInt(bytes.length);
        out.write(bytes);
    }
}
