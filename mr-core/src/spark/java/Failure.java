package mr;

/** Why a task's process failed. */
final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The error as the process encoded it, or null if it ended without giving one. */
    final byte[] error;
    /** Whether another attempt would fail in the same way. */
    final boolean isFinal;

    Failure(String message, byte[] error, boolean isFinal) {
        super(message);
        this.error = error;
        this.isFinal = isFinal;
    }
}
