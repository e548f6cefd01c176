package mr;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.util.CollectionAccumulator;
import org.apache.spark.util.SerializableConfiguration;
import scala.Tuple2;

/** What all the tasks of one stage are given. */
final class Stage implements Serializable {
    private static final long serialVersionUID = 1;

    final byte[] order;
    /** Lists of blocks that a task may ask for by name. An executor fetches each at most once. */
    final Map<String, List<Broadcast<byte[]>>> shared;
    final Broadcast<SerializableConfiguration> hadoop;
    /** Spark adds those of successful attempts only, though maybe of several for one task. */
    final CollectionAccumulator<Tuple2<Integer, byte[]>> summaries;

    Stage(
            byte[] order,
            Map<String, List<Broadcast<byte[]>>> shared,
            Broadcast<SerializableConfiguration> hadoop,
            CollectionAccumulator<Tuple2<Integer, byte[]>> summaries) {
        this.order = order;
        this.shared = shared;
        this.hadoop = hadoop;
        this.summaries = summaries;
    }
}
