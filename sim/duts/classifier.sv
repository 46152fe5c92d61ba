// A combinational 4-5-3 classifier that gives only its decision. Layer 0 is a 2-D array, and layer 1 a packed one.
module classifier (
    input  logic [3:0][7:0] features,
    output logic [1:0]      label
);
    `include "constants.vh"

    logic signed [7:0] w0 [0:4][0:3];
    logic signed [7:0] b0 [0:4];
    logic [2:0][4:0][7:0] w1 = W1;
    logic [2:0][7:0] b1 = B1;

    initial begin
        $readmemh("layer0_weights.hex", w0);
        $readmemh("layer0_biases.hex", b0);
    end

    // By sign and magnitude.
    function automatic int times(input logic signed [7:0] weight, input logic signed [7:0] value);
        logic [7:0] magnitude;
        magnitude = weight < 0 ? -weight : weight;
        times = int'(magnitude) * value;
        if (weight < 0) times = -times;
    endfunction

    wire [4:0][7:0] hidden;
    wire signed [31:0] score [0:2];

    for (genvar u = 0; u < 5; u++) begin : first
        wire signed [31:0] sum = 16 * b0[u] + times(w0[u][0], features[0]) + times(w0[u][1], features[1])
            + times(w0[u][2], features[2]) + times(w0[u][3], features[3]);
        wire signed [31:0] rounded = (sum + 8) >>> 4;
        assign hidden[u] = sum < 0 ? 8'd0 : rounded > 127 ? 8'd127 : rounded[7:0];
    end

    for (genvar u = 0; u < 3; u++) begin : second
        wire [39:0] row = w1[u], values = hidden;
        wire signed [7:0] bias = b1[u];
        int sum;
        always_comb begin
            sum = 16 * bias;
            for (int i = 0; i < 5; i++) sum += times(row[8*i +: 8], values[8*i +: 8]);
        end
        assign score[u] = sum;
    end

    assign label = score[0] >= score[1] && score[0] >= score[2] ? 2'd0 : score[1] >= score[2] ? 2'd1 : 2'd2;
endmodule
