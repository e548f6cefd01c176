import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.concat;
import static org.apache.spark.sql.functions.lit;

import org.apache.spark.sql.Column;
import org.apache.spark.sql.SparkSession;

/** salary-sort as a DataFrame job: INPUT OUTPUT PARTS. Unlike mr, it need not keep ties in order. */
public final class DataFrameSort {
    public static void main(String[] arguments) {
        SparkSession spark = SparkSession.builder().getOrCreate();
        Column[] order = {col("salary").desc(), col("age").asc()};
        spark.read()
                .schema("name STRING, age INT, salary INT")
                .option("sep", " ")
                .csv(arguments[0])
                .repartitionByRange(Integer.parseInt(arguments[2]), order)
                .sortWithinPartitions(order)
                .select(concat(col("salary"), lit("  "), col("age"), lit("    "), col("name")))
                .write()
                .text(arguments[1]);
        spark.stop();
    }
}
