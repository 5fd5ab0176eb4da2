<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<!-- Machine translation, not reviewed by a native speaker. -->
<TS version="2.1" language="zh_CN">
<context>
<name>maxlik</name>
<message>
  <source>%v of %m labelled</source>
  <translation>已标注 %v / %m</translation>
</message>
<message>
  <source>(after image)</source>
  <translation>（后时相影像）</translation>
</message>
<message>
  <source>(before image)</source>
  <translation>（前时相影像）</translation>
</message>
<message>
  <source>0 is no change and 1 is change.</source>
  <translation>0 表示未变化，1 表示变化。</translation>
</message>
<message>
  <source>A Gaussian mixture suits multimodal classes, and Student's t suits classes with outliers. Gamma and Fisher are for SAR, and assume independent bands.</source>
  <translation>高斯混合适用于多峰分布的类别，学生 t 分布适用于含异常值的类别。Gamma 和 Fisher 用于 SAR，并假定各波段相互独立。</translation>
</message>
<message>
  <source>A GeoTIFF of reflectance from 0 to 1, displayed as a natural colour composite.</source>
  <translation>反射率 GeoTIFF，取值 0 到 1，以真彩色合成显示。</translation>
</message>
<message>
  <source>A GeoTIFF with class names and colours.</source>
  <translation>带类别名称和颜色的 GeoTIFF。</translation>
</message>
<message>
  <source>A band number in the cloud mask raster or, if none is set, in the image.</source>
  <translation>云掩膜栅格中的波段号；若未设置该栅格，则为影像中的波段号。</translation>
</message>
<message>
  <source>A change map needs two different images. Select Image and After image.</source>
  <translation>变化图需要两幅不同的影像。请选择“影像”和“后时相影像”。</translation>
</message>
<message>
  <source>A class code or name, and its prior probability. Unlisted classes share the remaining probability equally. A prior of 0 excludes the class.</source>
  <translation>类别代码或名称及其先验概率。未列出的类别均分剩余概率。先验概率为 0 表示排除该类别。</translation>
</message>
<message>
  <source>A classified raster from this plugin or from any other software.</source>
  <translation>由本插件或其他软件生成的分类栅格。</translation>
</message>
<message>
  <source>A ground truth raster to use instead of reference features. It gives no confidence intervals.</source>
  <translation>用于代替参考要素的地面真值栅格。不提供置信区间。</translation>
</message>
<message>
  <source>A map of the zones, and the class areas in each zone.</source>
  <translation>分区图以及各分区内的类别面积。</translation>
</message>
<message>
  <source>A map preview, the class areas and the parameters.</source>
  <translation>地图预览、各类别面积和参数。</translation>
</message>
<message>
  <source>A multiband raster, several band files, or a class map.</source>
  <translation>一个多波段栅格、多个单波段文件或一幅分类图。</translation>
</message>
<message>
  <source>A new class name, and the codes or names of the classes to merge, separated by semicolons.</source>
  <translation>新类别名称，以及待合并类别的代码或名称（以分号分隔）。</translation>
</message>
<message>
  <source>A pixel is counted in every polygon that contains its centre.</source>
  <translation>像元计入包含其中心的每个多边形。</translation>
</message>
<message>
  <source>A pixel is unclassified if it is farther than this from its class mean. The unit is standard deviations, band units for minimum distance, or degrees for spectral angle.</source>
  <translation>若像元到类别均值的距离大于此值，则不予分类。单位为标准差；使用最小距离时为波段值的单位，使用光谱角时为度。</translation>
</message>
<message>
  <source>A pixel is unclassified if its tail probability (p-value) in the assigned class is below this fraction.</source>
  <translation>若像元在所属类别中的尾部概率（p 值）低于此值，则不予分类。</translation>
</message>
<message>
  <source>A pixel is unclassified if the posterior probability of its class is below this threshold.</source>
  <translation>若像元所属类别的后验概率低于此阈值，则不予分类。</translation>
</message>
<message>
  <source>A point layer with a "reference" field.</source>
  <translation>含“reference”字段的点图层。</translation>
</message>
<message>
  <source>A raster of class codes to use instead of ROIs. Nodata is unlabelled, and so is 0 unless it has a class name.</source>
  <translation>用于代替 ROI 的类别代码栅格。无数据视为未标注；0 若没有类别名称，也视为未标注。</translation>
</message>
<message>
  <source>A reference sample can assess any map of the same area. To assess several classes as one, merge them in Class groups, for example "Forest &gt; *" into "Forest loss".</source>
  <translation>参考样本可用于评价同一区域的任何地图。若要将多个类别作为一类评价，请在“类别分组”中合并，例如将“Forest &gt; *”合并为“Forest loss”。</translation>
</message>
<message>
  <source>A reference sample that was labelled for the input map can also assess the output map.</source>
  <translation>为输入地图标注的参考样本也可用于评价输出地图。</translation>
</message>
<message>
  <source>A separate raster that flags the pixels to exclude.</source>
  <translation>标记待排除像元的单独栅格。</translation>
</message>
<message>
  <source>A signature file from Train signatures, ArcGIS, GRASS or SAGA.</source>
  <translation>由“训练类别特征”、ArcGIS、GRASS 或 SAGA 生成的特征文件。</translation>
</message>
<message>
  <source>A smaller region is merged into the neighbouring region with the longest shared boundary.</source>
  <translation>小于此值的图斑将并入与其公共边界最长的相邻图斑。</translation>
</message>
<message>
  <source>A stored pixel value to treat as nodata, in addition to any that the file or the layer declares.</source>
  <translation>除文件或图层已声明的无数据值外，另一个视为无数据的像元存储值。</translation>
</message>
<message>
  <source>A text file with one class and its probability per line, as in an ArcGIS a priori probability file.</source>
  <translation>文本文件，每行一个类别及其概率，格式与 ArcGIS 先验概率文件相同。</translation>
</message>
<message>
  <source>Accuracy</source>
  <translation>精度</translation>
</message>
<message>
  <source>Accuracy and areas</source>
  <translation>精度与面积</translation>
</message>
<message>
  <source>Accuracy report</source>
  <translation>精度报告</translation>
</message>
<message>
  <source>Accuracy table</source>
  <translation>精度表</translation>
</message>
<message>
  <source>Acquisition date (after image)</source>
  <translation>获取日期（后时相影像）</translation>
</message>
<message>
  <source>Acquisition date (before image)</source>
  <translation>获取日期（前时相影像）</translation>
</message>
<message>
  <source>Adapted signature file (after image)</source>
  <translation>调整后的特征文件（后时相影像）</translation>
</message>
<message>
  <source>Add ROI</source>
  <translation>添加 ROI</translation>
</message>
<message>
  <source>Add a class for each land cover type, such as Forest and Water.</source>
  <translation>请为每种土地覆盖类型添加一个类别，例如森林和水体。</translation>
</message>
<message>
  <source>Add class</source>
  <translation>添加类别</translation>
</message>
<message>
  <source>Add each product as it was downloaded: its zip or tar archive, its directory, its metadata file or any of its band files. Landsat 4 to 9, Sentinel-2, HLS and PlanetScope are supported.</source>
  <translation>按下载时的原样添加各产品：zip 或 tar 压缩包、目录、元数据文件或任一波段文件均可。支持 Landsat 4 至 9、Sentinel-2、HLS 和 PlanetScope。</translation>
</message>
<message>
  <source>Add points or lines for two classes with the QGIS digitising tools.</source>
  <translation>请使用 QGIS 数字化工具为两个类别添加点或线。</translation>
</message>
<message>
  <source>Additional nodata value</source>
  <translation>附加无数据值</translation>
</message>
<message>
  <source>Additional rasters</source>
  <translation>附加栅格</translation>
</message>
<message>
  <source>Adds a buffer stratum for omission errors. A buffer of 1 or 2 pixels often narrows the confidence intervals of a change map.</source>
  <translation>针对漏分误差增设一个缓冲区抽样层。1 或 2 个像元的缓冲区通常可缩小变化图的置信区间。</translation>
</message>
<message>
  <source>Adds the local means of the bands as features. Training then also selects the smoothing weight.</source>
  <translation>将各波段的局部均值添加为特征。此时训练还会选择平滑权重。</translation>
</message>
<message>
  <source>After image</source>
  <translation>后时相影像</translation>
</message>
<message>
  <source>All files</source>
  <translation>所有文件</translation>
</message>
<message>
  <source>All points are labelled. Click Save, then Assess accuracy.</source>
  <translation>所有样点均已标注。请单击“保存”，再单击“精度评价”。</translation>
</message>
<message>
  <source>Always</source>
  <translation>始终使用</translation>
</message>
<message>
  <source>Amber: low confidence. Pink: outliers. Add ROIs there.</source>
  <translation>琥珀色：低置信度。粉色：异常值。请在这些位置添加 ROI。</translation>
</message>
<message>
  <source>Amplitude</source>
  <translation>幅度</translation>
</message>
<message>
  <source>Applies if both dates have class names. Otherwise classes are matched by code.</source>
  <translation>适用于两个时相均有类别名称的情况，否则按代码匹配类别。</translation>
</message>
<message>
  <source>Approximate preview: zoom in for full resolution.</source>
  <translation>近似预览：放大可查看全分辨率结果。</translation>
</message>
<message>
  <source>Area report</source>
  <translation>面积报告</translation>
</message>
<message>
  <source>Area-weighted accuracy and area estimates, with one row per class.</source>
  <translation>面积加权的精度和面积估计值，每个类别一行。</translation>
</message>
<message>
  <source>Areas</source>
  <translation>面积</translation>
</message>
<message>
  <source>Areas and accuracy</source>
  <translation>面积与精度</translation>
</message>
<message>
  <source>Areas by zone</source>
  <translation>分区面积统计</translation>
</message>
<message>
  <source>Assess accuracy</source>
  <translation>精度评价</translation>
</message>
<message>
  <source>Assign selected ROIs</source>
  <translation>将所选 ROI 归入此类</translation>
</message>
<message>
  <source>Assigns each pixel of an image to its most probable class.</source>
  <translation>将影像的每个像元归入概率最大的类别。</translation>
</message>
<message>
  <source>Automatic</source>
  <translation>自动</translation>
</message>
<message>
  <source>Automatic selects joint classification if a signature file is set. Otherwise it selects SAR ratio for SAR images, spectral change for other images, and post-classification comparison for class maps.</source>
  <translation>选择“自动”时，若设置了特征文件，则使用“联合分类”；否则，SAR 影像使用“SAR 比值”，其他影像使用“光谱变化”，分类图使用“分类后比较”。</translation>
</message>
<message>
  <source>Automatic shrinkage</source>
  <translation>自动收缩</translation>
</message>
<message>
  <source>Automatic shrinkage regularises the covariance matrices, for few training pixels, many bands or constant bands.</source>
  <translation>自动收缩对协方差矩阵进行正则化，适用于训练像元少、波段多或存在常数波段的情况。</translation>
</message>
<message>
  <source>Back</source>
  <translation>上一个</translation>
</message>
<message>
  <source>Band subset (e.g. 1-5,7)</source>
  <translation>波段子集（如 1-5,7）</translation>
</message>
<message>
  <source>Before image</source>
  <translation>前时相影像</translation>
</message>
<message>
  <source>Best by cross-validation</source>
  <translation>交叉验证选出的最佳模型</translation>
</message>
<message>
  <source>Buffer around change (pixels)</source>
  <translation>变化区域缓冲区（像元）</translation>
</message>
<message>
  <source>Cancel</source>
  <translation>取消</translation>
</message>
<message>
  <source>Cannot write "{0}": {1}</source>
  <translation>无法写入“{0}”：{1}</translation>
</message>
<message>
  <source>Change colour…</source>
  <translation>更改颜色…</translation>
</message>
<message>
  <source>Change detection method</source>
  <translation>变化检测方法</translation>
</message>
<message>
  <source>Change label field</source>
  <translation>变化标签字段</translation>
</message>
<message>
  <source>Change map</source>
  <translation>变化图</translation>
</message>
<message>
  <source>Change mask</source>
  <translation>变化掩膜</translation>
</message>
<message>
  <source>Change report</source>
  <translation>变化报告</translation>
</message>
<message>
  <source>Change training samples</source>
  <translation>变化训练样本</translation>
</message>
<message>
  <source>Class</source>
  <translation>类别</translation>
</message>
<message>
  <source>Class "{0}" already exists. To combine two classes, use Edit ▸ Merge into.</source>
  <translation>类别“{0}”已存在。若要合并两个类别，请使用“编辑 ▸ 合并到”。</translation>
</message>
<message>
  <source>Class colour field</source>
  <translation>类别颜色字段</translation>
</message>
<message>
  <source>Class field</source>
  <translation>类别字段</translation>
</message>
<message>
  <source>Class groups</source>
  <translation>类别分组</translation>
</message>
<message>
  <source>Class map</source>
  <translation>分类图</translation>
</message>
<message>
  <source>Class map of the earlier date</source>
  <translation>前时相分类图</translation>
</message>
<message>
  <source>Class map of the later date</source>
  <translation>后时相分类图</translation>
</message>
<message>
  <source>Class map or change map</source>
  <translation>分类图或变化图</translation>
</message>
<message>
  <source>Class map saved.</source>
  <translation>分类图已保存。</translation>
</message>
<message>
  <source>Class name</source>
  <translation>类别名称</translation>
</message>
<message>
  <source>Class name field</source>
  <translation>类别名称字段</translation>
</message>
<message>
  <source>Class separability, cross-validation accuracy, and the ROIs to correct.</source>
  <translation>类别可分性、交叉验证精度以及需要修正的 ROI。</translation>
</message>
<message>
  <source>Classes cannot be written to the field "{0}". Set Class field to a text or numeric field that is neither joined nor virtual.</source>
  <translation>无法将类别写入字段“{0}”。请将“类别字段”设为文本或数值字段，且不能是连接字段或虚拟字段。</translation>
</message>
<message>
  <source>Classes to merge</source>
  <translation>待合并类别</translation>
</message>
<message>
  <source>Classes to merge in both the map and the reference data.</source>
  <translation>要在地图和参考数据中同时合并的类别。</translation>
</message>
<message>
  <source>Classification report</source>
  <translation>分类报告</translation>
</message>
<message>
  <source>Classify image…</source>
  <translation>影像分类…</translation>
</message>
<message>
  <source>Classify pixels with missing bands</source>
  <translation>对缺失波段的像元进行分类</translation>
</message>
<message>
  <source>Classifying…</source>
  <translation>正在分类…</translation>
</message>
<message>
  <source>Click New to draw a stratified random sample.</source>
  <translation>单击“新建”抽取分层随机样本。</translation>
</message>
<message>
  <source>Click a seed pixel of the class.</source>
  <translation>请单击该类别的一个种子像元。</translation>
</message>
<message>
  <source>Click to add vertices. Right-click to finish.</source>
  <translation>单击添加顶点，右键单击结束。</translation>
</message>
<message>
  <source>Clip to mask</source>
  <translation>按掩膜裁剪</translation>
</message>
<message>
  <source>Cloud mask band</source>
  <translation>云掩膜波段</translation>
</message>
<message>
  <source>Cloud mask raster</source>
  <translation>云掩膜栅格</translation>
</message>
<message>
  <source>Cloud mask values</source>
  <translation>云掩膜值</translation>
</message>
<message>
  <source>Clouds in a satellite product are masked with its quality band. For other images, set a cloud mask in the advanced parameters, or clouds are detected as change.</source>
  <translation>卫星产品使用其质量波段进行云掩膜。其他影像请在高级参数中设置云掩膜，否则云会被检测为变化。</translation>
</message>
<message>
  <source>Clusters</source>
  <translation>聚类</translation>
</message>
<message>
  <source>Clusters are numbered in order of increasing brightness.</source>
  <translation>聚类按亮度递增的顺序编号。</translation>
</message>
<message>
  <source>Co-register the images</source>
  <translation>配准影像</translation>
</message>
<message>
  <source>Colour infrared</source>
  <translation>彩色红外</translation>
</message>
<message>
  <source>Computes the confusion matrix of a map against reference data, and estimates the area of each class.</source>
  <translation>根据参考数据计算地图的混淆矩阵，并估计各类别的面积。</translation>
</message>
<message>
  <source>Computes the spectral signature of each class from training areas (regions of interest, ROIs).</source>
  <translation>根据训练样本（感兴趣区，ROI）计算各类别的光谱特征。</translation>
</message>
<message>
  <source>Confidence</source>
  <translation>置信度</translation>
</message>
<message>
  <source>Converts satellite products to one multiband raster that is ready for classification.</source>
  <translation>将卫星产品转换为一个可直接用于分类的多波段栅格。</translation>
</message>
<message>
  <source>Corrects a uniform shift of up to 30 pixels. The estimated shift is written to the log.</source>
  <translation>校正不超过 30 个像元的整体平移。估计的平移量会写入日志。</translation>
</message>
<message>
  <source>Covariance estimator</source>
  <translation>协方差估计方法</translation>
</message>
<message>
  <source>Create an empty GeoPackage for ROIs.</source>
  <translation>创建用于存储 ROI 的空 GeoPackage。</translation>
</message>
<message>
  <source>Created the ROI layer {0}.</source>
  <translation>已创建 ROI 图层 {0}。</translation>
</message>
<message>
  <source>Creates stratified random points in the classes of a map, for accuracy assessment.</source>
  <translation>按地图类别生成分层随机样点，用于精度评价。</translation>
</message>
<message>
  <source>Decibels</source>
  <translation>分贝</translation>
</message>
<message>
  <source>Decision rule</source>
  <translation>判别规则</translation>
</message>
<message>
  <source>Delete class</source>
  <translation>删除类别</translation>
</message>
<message>
  <source>Delete class and its ROIs</source>
  <translation>删除类别及其 ROI</translation>
</message>
<message>
  <source>Detect change between two dates</source>
  <translation>两时相变化检测</translation>
</message>
<message>
  <source>Diagonal (naive Bayes)</source>
  <translation>对角（朴素贝叶斯）</translation>
</message>
<message>
  <source>Digitise a polygon ROI.</source>
  <translation>绘制多边形 ROI。</translation>
</message>
<message>
  <source>Draft preview. Training…</source>
  <translation>初步预览。正在训练…</translation>
</message>
<message>
  <source>Draw a reference sample</source>
  <translation>抽取参考样本</translation>
</message>
<message>
  <source>Each row of Class groups has a new class name and the classes to merge, such as "Open" and "Grass; Bare". On a change map, "Forest loss" and "Forest &gt; *" merges all transitions from forest. Unlisted classes are unchanged.</source>
  <translation>“类别分组”的每一行包含新类别名称和待合并类别，例如“Open”和“Grass; Bare”。对于变化图，“Forest loss”和“Forest &gt; *”会合并所有由森林转出的类型。未列出的类别保持不变。</translation>
</message>
<message>
  <source>Each value of the class field is fitted as a sub-class, and the map shows its group (information class).</source>
  <translation>类别字段的每个值作为一个子类拟合，地图显示其所属分组（信息类）。</translation>
</message>
<message>
  <source>Edit</source>
  <translation>编辑</translation>
</message>
<message>
  <source>Equal</source>
  <translation>相等</translation>
</message>
<message>
  <source>Estimated from the image</source>
  <translation>由影像估计</translation>
</message>
<message>
  <source>Expected accuracy</source>
  <translation>预期精度</translation>
</message>
<message>
  <source>Find spectral clusters</source>
  <translation>光谱聚类</translation>
</message>
<message>
  <source>Fisher (SAR)</source>
  <translation>Fisher（SAR）</translation>
</message>
<message>
  <source>For example, "Forest &gt; Built; Water &gt; *". Other transitions are shown in faded colours. The table lists all transitions.</source>
  <translation>例如“Forest &gt; Built; Water &gt; *”。其他转移类型以淡色显示。表中仍列出全部转移类型。</translation>
</message>
<message>
  <source>For example, 2019-06-01 or 2019. Used for annual rates of change. The date of a satellite product is read from the product.</source>
  <translation>例如 2019-06-01 或 2019。用于计算年变化率。卫星产品的日期从产品中读取。</translation>
</message>
<message>
  <source>From 0 to 1. Not available for post-classification comparison.</source>
  <translation>取值 0 到 1。分类后比较不提供此输出。</translation>
</message>
<message>
  <source>From-to codes, where 1002 is a change from class 1 to class 2. For methods without classes, 0 is no change and 1 is change.</source>
  <translation>转移代码，如 1002 表示由类别 1 变为类别 2。对于不区分类别的方法，0 表示未变化，1 表示变化。</translation>
</message>
<message>
  <source>Full-resolution preview.</source>
  <translation>全分辨率预览。</translation>
</message>
<message>
  <source>Gamma (SAR)</source>
  <translation>Gamma（SAR）</translation>
</message>
<message>
  <source>Gaussian</source>
  <translation>高斯</translation>
</message>
<message>
  <source>Gaussian is the fastest to retrain after an edit.</source>
  <translation>编辑后，高斯模型重新训练的速度最快。</translation>
</message>
<message>
  <source>Gaussian mixture</source>
  <translation>高斯混合</translation>
</message>
<message>
  <source>Given in a table or file</source>
  <translation>由表或文件指定</translation>
</message>
<message>
  <source>Ground truth points or polygons, in any CRS.</source>
  <translation>地面真值点或多边形，坐标参照系不限。</translation>
</message>
<message>
  <source>Group field</source>
  <translation>分组字段</translation>
</message>
<message>
  <source>Groups the pixels of an image into spectral clusters (unsupervised classification, without ROIs).</source>
  <translation>将影像像元按光谱聚类（非监督分类，无需 ROI）。</translation>
</message>
<message>
  <source>Grow</source>
  <translation>生长</translation>
</message>
<message>
  <source>HTML files</source>
  <translation>HTML 文件</translation>
</message>
<message>
  <source>Hexadecimal or RGB colours, such as #1b7837 or 27,120,55.</source>
  <translation>十六进制或 RGB 颜色，例如 #1b7837 或 27,120,55。</translation>
</message>
<message>
  <source>Hold P to hide the preview.</source>
  <translation>按住 P 可隐藏预览。</translation>
</message>
<message>
  <source>How the points are allocated to the classes (strata).</source>
  <translation>样点在各类别（层）之间的分配方式。</translation>
</message>
<message>
  <source>If unchecked, and the image declares no nodata value, these pixels are treated as its nodata border.</source>
  <translation>若不勾选且影像未声明无数据值，这些像元将视为影像的无数据边缘。</translation>
</message>
<message>
  <source>If unchecked, fill values such as -9999 and a black or white image border are treated as nodata.</source>
  <translation>若不勾选，-9999 等填充值以及影像的黑边或白边将视为无数据。</translation>
</message>
<message>
  <source>Ignore radiometric scale mismatch</source>
  <translation>忽略辐射标度不一致</translation>
</message>
<message>
  <source>Image</source>
  <translation>影像</translation>
</message>
<message>
  <source>In the units of the image's CRS, usually metres. The default is the finest resolution of the bands.</source>
  <translation>采用影像坐标参照系的单位，通常为米。默认为各波段中的最高分辨率。</translation>
</message>
<message>
  <source>Indices to add as bands: vegetation (NDVI), water (NDWI), built-up (NDBI), burn ratio (NBR) and moisture (NDMI).</source>
  <translation>作为波段添加的指数：植被指数（NDVI）、水体指数（NDWI）、建筑指数（NDBI）、燃烧指数（NBR）和湿度指数（NDMI）。</translation>
</message>
<message>
  <source>Input image</source>
  <translation>输入影像</translation>
</message>
<message>
  <source>Integers are used as class codes. Class names are numbered in alphabetical order.</source>
  <translation>整数直接用作类别代码。类别名称按字母顺序编号。</translation>
</message>
<message>
  <source>Intensity</source>
  <translation>强度</translation>
</message>
<message>
  <source>Interpret each point in high-resolution imagery or on the ground, and select its class in the "reference" field. Do not move or skip points. Then run Assess accuracy.</source>
  <translation>通过高分辨率影像或实地调查判读每个样点，并在“reference”字段中选择其类别。请勿移动或跳过样点。然后运行“精度评价”。</translation>
</message>
<message>
  <source>It is reduced if the large classes would otherwise get too few points.</source>
  <translation>若会导致大面积类别的样点过少，此值将被调低。</translation>
</message>
<message>
  <source>Joint classification</source>
  <translation>联合分类</translation>
</message>
<message>
  <source>Kappa coefficient</source>
  <translation>Kappa 系数</translation>
</message>
<message>
  <source>Keys 1 to 9 select a class, in this order.</source>
  <translation>数字键 1 至 9 按此顺序选择类别。</translation>
</message>
<message>
  <source>Label</source>
  <translation>标注</translation>
</message>
<message>
  <source>Label point</source>
  <translation>标注样点</translation>
</message>
<message>
  <source>Label raster</source>
  <translation>标签栅格</translation>
</message>
<message>
  <source>Landsat,Sentinel-2,HLS,PlanetScope,reflectance,cloud mask,mosaic,stack,clip,NDVI</source>
  <translation>Landsat,Sentinel-2,HLS,PlanetScope,反射率,云掩膜,镶嵌,波段叠加,裁剪,NDVI</translation>
</message>
<message>
  <source>Layer "{0}" is not editable. Save it as a GeoPackage with Export ▸ Save Features As.</source>
  <translation>图层“{0}”不可编辑。请使用“导出 ▸ 另存为”将其保存为 GeoPackage。</translation>
</message>
<message>
  <source>Left arrow key</source>
  <translation>左方向键</translation>
</message>
<message>
  <source>Load example data</source>
  <translation>加载示例数据</translation>
</message>
<message>
  <source>Log-likelihoods</source>
  <translation>对数似然</translation>
</message>
<message>
  <source>Mahalanobis distance</source>
  <translation>马氏距离</translation>
</message>
<message>
  <source>Map</source>
  <translation>地图</translation>
</message>
<message>
  <source>Maps land cover change between two dates, with the from-to class transitions.</source>
  <translation>绘制两个时相之间的土地覆盖变化图，并给出类别转移类型。</translation>
</message>
<message>
  <source>Maps, the transition matrix, and gains, losses and flows by class.</source>
  <translation>地图、转移矩阵以及各类别的转入量、转出量和流向。</translation>
</message>
<message>
  <source>Mask clouds with the product's quality band</source>
  <translation>使用产品的质量波段进行云掩膜</translation>
</message>
<message>
  <source>Mask layer</source>
  <translation>掩膜图层</translation>
</message>
<message>
  <source>Match classes by name</source>
  <translation>按名称匹配类别</translation>
</message>
<message>
  <source>Maximum Likelihood</source>
  <translation>最大似然</translation>
</message>
<message>
  <source>Maximum components</source>
  <translation>最大分量数</translation>
</message>
<message>
  <source>Maximum distance</source>
  <translation>最大距离</translation>
</message>
<message>
  <source>Maximum likelihood</source>
  <translation>最大似然</translation>
</message>
<message>
  <source>Maximum likelihood classification</source>
  <translation>最大似然分类</translation>
</message>
<message>
  <source>Maximum spectral distance for Grow, in standard deviations of the local noise.</source>
  <translation>“生长”的最大光谱距离，以局部噪声的标准差为单位。</translation>
</message>
<message>
  <source>Mean spectrum of each class. Dashed: the pixel under the cursor.</source>
  <translation>各类别的平均光谱。虚线为光标处的像元。</translation>
</message>
<message>
  <source>Merge classes</source>
  <translation>合并类别</translation>
</message>
<message>
  <source>Merge classes and clean up</source>
  <translation>合并类别并清理</translation>
</message>
<message>
  <source>Merge into</source>
  <translation>合并到</translation>
</message>
<message>
  <source>Merges the classes of a map, removes small regions (sieve), and converts the result to polygons.</source>
  <translation>合并地图的类别，去除小图斑（碎斑去除），并将结果转换为多边形。</translation>
</message>
<message>
  <source>Minimum distance</source>
  <translation>最小距离</translation>
</message>
<message>
  <source>Minimum mapping unit (pixels)</source>
  <translation>最小制图单元（像元）</translation>
</message>
<message>
  <source>Minimum points per class</source>
  <translation>每类最少样点数</translation>
</message>
<message>
  <source>Minimum probability</source>
  <translation>最小概率</translation>
</message>
<message>
  <source>Model</source>
  <translation>模型</translation>
</message>
<message>
  <source>Natural colour</source>
  <translation>真彩色</translation>
</message>
<message>
  <source>Neighbourhood features</source>
  <translation>邻域特征</translation>
</message>
<message>
  <source>Neither the sample nor the map defines any classes. Create a sample with New.</source>
  <translation>样本和地图均未定义类别。请单击“新建”创建样本。</translation>
</message>
<message>
  <source>New</source>
  <translation>新建</translation>
</message>
<message>
  <source>New class name</source>
  <translation>新类别名称</translation>
</message>
<message>
  <source>New…</source>
  <translation>新建…</translation>
</message>
<message>
  <source>No reference image. Select an image other than the map, or show a basemap.</source>
  <translation>没有参考影像。请在“影像”中选择待评价地图以外的图层，或显示底图。</translation>
</message>
<message>
  <source>None</source>
  <translation>不使用</translation>
</message>
<message>
  <source>Number of clusters</source>
  <translation>聚类数</translation>
</message>
<message>
  <source>Number of points</source>
  <translation>样点数</translation>
</message>
<message>
  <source>Off</source>
  <translation>关闭</translation>
</message>
<message>
  <source>One band per class, in the order of the class codes.</source>
  <translation>每个类别一个波段，按类别代码排序。</translation>
</message>
<message>
  <source>One feature per connected region, with its class and its area in hectares.</source>
  <translation>每个连通图斑一个要素，包含其类别和面积（公顷）。</translation>
</message>
<message>
  <source>One multiband raster, or several band files.</source>
  <translation>一个多波段栅格或多个单波段文件。</translation>
</message>
<message>
  <source>One row for each class that occurs in each zone.</source>
  <translation>每个分区中出现的每个类别各占一行。</translation>
</message>
<message>
  <source>Only maximum likelihood uses prior probabilities. Mahalanobis distance uses the pooled covariance matrix.</source>
  <translation>仅最大似然使用先验概率。马氏距离使用合并协方差矩阵。</translation>
</message>
<message>
  <source>Only these bands are compared.</source>
  <translation>仅比较这些波段。</translation>
</message>
<message>
  <source>Opacity</source>
  <translation>不透明度</translation>
</message>
<message>
  <source>Opening the image…</source>
  <translation>正在打开影像…</translation>
</message>
<message>
  <source>Original style</source>
  <translation>原始样式</translation>
</message>
<message>
  <source>Other date: {0}</source>
  <translation>另一时相：{0}</translation>
</message>
<message>
  <source>Other layers are hidden during labelling, so the map cannot bias the labels.</source>
  <translation>标注期间会隐藏其他图层，以免地图使标注产生偏差。</translation>
</message>
<message>
  <source>Out of memory. Close other programs, or use fewer threads or bands.</source>
  <translation>内存不足。请关闭其他程序，或减少线程数或波段数。</translation>
</message>
<message>
  <source>Output pixel size</source>
  <translation>输出像元大小</translation>
</message>
<message>
  <source>Overall accuracy</source>
  <translation>总体精度</translation>
</message>
<message>
  <source>Overall accuracy: {0} %. The report has area estimates and confidence intervals.</source>
  <translation>总体精度：{0} %。面积估计值和置信区间见报告。</translation>
</message>
<message>
  <source>Overrides the three thresholds above for individual classes. An empty cell uses the value above.</source>
  <translation>为个别类别单独设置上述三个阈值。空单元格沿用上述值。</translation>
</message>
<message>
  <source>Per class (standard maximum likelihood)</source>
  <translation>按类别（标准最大似然）</translation>
</message>
<message>
  <source>Per-class thresholds</source>
  <translation>各类别阈值</translation>
</message>
<message>
  <source>Pixels</source>
  <translation>像元</translation>
</message>
<message>
  <source>Point {0} of {1}</source>
  <translation>第 {0} 个样点，共 {1} 个</translation>
</message>
<message>
  <source>Points or polygons with examples of change and of no change, such as new buildings and harvested fields.</source>
  <translation>包含变化和未变化样本的点或多边形，例如新建建筑和已收割的农田。</translation>
</message>
<message>
  <source>Polygon</source>
  <translation>多边形</translation>
</message>
<message>
  <source>Polygons</source>
  <translation>多边形</translation>
</message>
<message>
  <source>Polygons, points or lines, in any CRS.</source>
  <translation>多边形、点或线，坐标参照系不限。</translation>
</message>
<message>
  <source>Pooled</source>
  <translation>合并协方差</translation>
</message>
<message>
  <source>Possibly mislabelled ROIs, which cross-validation assigns to another class, each with the reason.</source>
  <translation>可能标注有误的 ROI（交叉验证将其归入其他类别），并附原因。</translation>
</message>
<message>
  <source>Post-classification comparison</source>
  <translation>分类后比较</translation>
</message>
<message>
  <source>Posterior probabilities</source>
  <translation>后验概率</translation>
</message>
<message>
  <source>Prepare an image</source>
  <translation>影像预处理</translation>
</message>
<message>
  <source>Prepared image</source>
  <translation>预处理后的影像</translation>
</message>
<message>
  <source>Preview</source>
  <translation>预览</translation>
</message>
<message>
  <source>Prior probabilities</source>
  <translation>先验概率</translation>
</message>
<message>
  <source>Prior probability</source>
  <translation>先验概率</translation>
</message>
<message>
  <source>Prior probability file</source>
  <translation>先验概率文件</translation>
</message>
<message>
  <source>Prior probability table</source>
  <translation>先验概率表</translation>
</message>
<message>
  <source>Probability</source>
  <translation>概率</translation>
</message>
<message>
  <source>Probability of change</source>
  <translation>变化概率</translation>
</message>
<message>
  <source>Producer's accuracy, from cross-validation on held-out ROIs.</source>
  <translation>生产者精度，由留出 ROI 的交叉验证得出。</translation>
</message>
<message>
  <source>Proportional</source>
  <translation>按比例</translation>
</message>
<message>
  <source>Proportional to training sample size</source>
  <translation>与训练样本量成比例</translation>
</message>
<message>
  <source>Proportional, with a minimum per class</source>
  <translation>按比例，并设每类最少样点数</translation>
</message>
<message>
  <source>RGB</source>
  <translation>RGB</translation>
</message>
<message>
  <source>ROI diagnostics appear here.</source>
  <translation>此处显示 ROI 诊断信息。</translation>
</message>
<message>
  <source>ROIs</source>
  <translation>ROI</translation>
</message>
<message>
  <source>Random seed</source>
  <translation>随机种子</translation>
</message>
<message>
  <source>Rasters to stack as additional bands, such as elevation. Without satellite products, they are mosaicked or stacked.</source>
  <translation>作为附加波段叠加的栅格，例如高程。若没有卫星产品，则对这些栅格进行镶嵌或波段叠加。</translation>
</message>
<message>
  <source>Recommended by training</source>
  <translation>训练推荐值</translation>
</message>
<message>
  <source>Reference class field</source>
  <translation>参考类别字段</translation>
</message>
<message>
  <source>Reference data</source>
  <translation>参考数据</translation>
</message>
<message>
  <source>Reference label: {0}</source>
  <translation>参考标签：{0}</translation>
</message>
<message>
  <source>Reference raster</source>
  <translation>参考栅格</translation>
</message>
<message>
  <source>Reference sample</source>
  <translation>参考样本</translation>
</message>
<message>
  <source>Reference sample saved to {0}.</source>
  <translation>参考样本已保存到 {0}。</translation>
</message>
<message>
  <source>Refine with unlabelled pixels (self-training)</source>
  <translation>使用未标注像元优化（自训练）</translation>
</message>
<message>
  <source>Refined map</source>
  <translation>清理后的地图</translation>
</message>
<message>
  <source>Region growing: selects similar adjacent pixels.</source>
  <translation>区域生长：选择相邻的相似像元。</translation>
</message>
<message>
  <source>Reject fraction</source>
  <translation>剔除分数</translation>
</message>
<message>
  <source>Rename class</source>
  <translation>重命名类别</translation>
</message>
<message>
  <source>Rename, recolour, merge or delete the selected class.</source>
  <translation>对所选类别进行重命名、更改颜色、合并或删除。</translation>
</message>
<message>
  <source>Rename…</source>
  <translation>重命名…</translation>
</message>
<message>
  <source>Report the area-weighted estimates with their confidence intervals.</source>
  <translation>报告结果时，请使用面积加权估计值及其置信区间。</translation>
</message>
<message>
  <source>Required if the after image has different bands or classes.</source>
  <translation>后时相影像的波段或类别不同时必须设置。</translation>
</message>
<message>
  <source>Required only for a change map.</source>
  <translation>仅变化图需要。</translation>
</message>
<message>
  <source>Right arrow key</source>
  <translation>右方向键</translation>
</message>
<message>
  <source>Rule image values</source>
  <translation>规则影像值</translation>
</message>
<message>
  <source>Rule images</source>
  <translation>规则影像</translation>
</message>
<message>
  <source>Runs even if the pixel values differ from the training data by a gain or offset.</source>
  <translation>即使像元值与训练数据之间存在增益或偏移差异，也继续运行。</translation>
</message>
<message>
  <source>Runs in the background, and is recorded in the Processing history.</source>
  <translation>在后台运行，并记入处理历史记录。</translation>
</message>
<message>
  <source>SAR backscatter scale</source>
  <translation>SAR 后向散射标度</translation>
</message>
<message>
  <source>SAR number of looks</source>
  <translation>SAR 视数</translation>
</message>
<message>
  <source>SAR ratio</source>
  <translation>SAR 比值</translation>
</message>
<message>
  <source>Sample</source>
  <translation>样本</translation>
</message>
<message>
  <source>Sample allocation</source>
  <translation>样本分配</translation>
</message>
<message>
  <source>Satellite products</source>
  <translation>卫星产品</translation>
</message>
<message>
  <source>Save</source>
  <translation>保存</translation>
</message>
<message>
  <source>Save class map</source>
  <translation>保存分类图</translation>
</message>
<message>
  <source>Save it to a file, because the labels in a temporary layer are lost when QGIS closes.</source>
  <translation>请保存为文件，因为临时图层中的标签会在 QGIS 关闭时丢失。</translation>
</message>
<message>
  <source>Save layer edits. Edit ▸ Undo reverts unsaved edits.</source>
  <translation>保存图层编辑。“编辑 ▸ 撤销”可撤销未保存的编辑。</translation>
</message>
<message>
  <source>Save the signature file for Maximum likelihood classification and Detect change. The training report lists the ROIs to correct.</source>
  <translation>请保存特征文件，供“最大似然分类”和“两时相变化检测”使用。训练报告会列出需要修正的 ROI。</translation>
</message>
<message>
  <source>Select a class, then add an ROI with Polygon or Grow.</source>
  <translation>请选择类别，然后用“多边形”或“生长”添加 ROI。</translation>
</message>
<message>
  <source>Select an image with the same bands as the training image, and a signature file from Train signatures, ArcGIS, GRASS or SAGA.</source>
  <translation>选择与训练影像波段相同的影像，以及由“训练类别特征”、ArcGIS、GRASS 或 SAGA 生成的特征文件。</translation>
</message>
<message>
  <source>Select an image. For a satellite product or band files, run Prepare an image first.</source>
  <translation>请选择影像。对于卫星产品或单波段文件，请先运行“影像预处理”。</translation>
</message>
<message>
  <source>Select one multiband image or several band files. Then select the ROI layer and the field that contains the class code or name. Digitise at least three ROIs per class, distributed across the image.</source>
  <translation>选择一幅多波段影像或多个单波段文件，然后选择 ROI 图层以及存储类别代码或名称的字段。每个类别至少绘制三个 ROI，并使其分散于整幅影像。</translation>
</message>
<message>
  <source>Select the Class field of the ROI layer.</source>
  <translation>请选择 ROI 图层的“类别字段”。</translation>
</message>
<message>
  <source>Select the band combination to display.</source>
  <translation>选择要显示的波段组合。</translation>
</message>
<message>
  <source>Select the class in the after image.</source>
  <translation>请选择后时相影像中的类别。</translation>
</message>
<message>
  <source>Select the class in the before image.</source>
  <translation>请选择前时相影像中的类别。</translation>
</message>
<message>
  <source>Select the class of this pixel.</source>
  <translation>请选择此像元的类别。</translation>
</message>
<message>
  <source>Select the map to assess.</source>
  <translation>请选择要评价的地图。</translation>
</message>
<message>
  <source>Selected by cross-validation</source>
  <translation>由交叉验证选择</translation>
</message>
<message>
  <source>Semi-supervised training on the image. The ROIs keep at least half of the total weight.</source>
  <translation>在影像上进行半监督训练。ROI 至少占总权重的一半。</translation>
</message>
<message>
  <source>Set the number of clusters to two or three times the number of classes that you need. Then inspect the map, and name and merge the clusters with Merge classes and clean up.</source>
  <translation>将聚类数设为所需类别数的两到三倍。然后查看地图，并用“合并类别并清理”对聚类进行命名和合并。</translation>
</message>
<message>
  <source>Sets cloud and cloud shadow to nodata, using Landsat QA_PIXEL, Sentinel-2 SCL or the equivalent band.</source>
  <translation>根据 Landsat QA_PIXEL、Sentinel-2 SCL 或同类波段，将云和云阴影设为无数据。</translation>
</message>
<message>
  <source>Several scenes are mosaicked. Each pixel comes from the first scene that is cloud-free there, so list the best scene first. For change detection, prepare each date separately.</source>
  <translation>多景影像将被镶嵌。每个像元取自该处无云的第一景，因此请将质量最好的一景排在最前。用于变化检测时，请分别预处理各时相。</translation>
</message>
<message>
  <source>Shortwave infrared</source>
  <translation>短波红外</translation>
</message>
<message>
  <source>Showing the after image.</source>
  <translation>当前显示后时相影像。</translation>
</message>
<message>
  <source>Showing the before image.</source>
  <translation>当前显示前时相影像。</translation>
</message>
<message>
  <source>Signature file</source>
  <translation>特征文件</translation>
</message>
<message>
  <source>Signature file (after image)</source>
  <translation>特征文件（后时相影像）</translation>
</message>
<message>
  <source>Signature file (before image)</source>
  <translation>特征文件（前时相影像）</translation>
</message>
<message>
  <source>Signature files</source>
  <translation>特征文件</translation>
</message>
<message>
  <source>Simulated ROIs</source>
  <translation>模拟 ROI</translation>
</message>
<message>
  <source>Simulated after image</source>
  <translation>模拟后时相影像</translation>
</message>
<message>
  <source>Simulated before image</source>
  <translation>模拟前时相影像</translation>
</message>
<message>
  <source>Simulated change reference points</source>
  <translation>模拟变化参考点</translation>
</message>
<message>
  <source>Simulated districts</source>
  <translation>模拟行政区</translation>
</message>
<message>
  <source>Simulated reference points</source>
  <translation>模拟参考点</translation>
</message>
<message>
  <source>Skip</source>
  <translation>跳过</translation>
</message>
<message>
  <source>Smaller regions of change are set to no change.</source>
  <translation>小于此值的变化图斑将设为未变化。</translation>
</message>
<message>
  <source>Smoothing</source>
  <translation>平滑</translation>
</message>
<message>
  <source>Spectral angle</source>
  <translation>光谱角</translation>
</message>
<message>
  <source>Spectral change</source>
  <translation>光谱变化</translation>
</message>
<message>
  <source>Spectral indices</source>
  <translation>光谱指数</translation>
</message>
<message>
  <source>Spectral profiles appear here.</source>
  <translation>此处显示光谱曲线。</translation>
</message>
<message>
  <source>Start labelling</source>
  <translation>开始标注</translation>
</message>
<message>
  <source>Stop labelling</source>
  <translation>停止标注</translation>
</message>
<message>
  <source>Stratification map</source>
  <translation>分层依据图</translation>
</message>
<message>
  <source>Student's t</source>
  <translation>学生 t 分布</translation>
</message>
<message>
  <source>Suspect ROIs</source>
  <translation>可疑 ROI</translation>
</message>
<message>
  <source>Tabulates the area in hectares of each class or transition in each zone.</source>
  <translation>统计每个分区内各类别或各转移类型的面积（公顷）。</translation>
</message>
<message>
  <source>Target standard error</source>
  <translation>目标标准误</translation>
</message>
<message>
  <source>The 14 confidence levels of ArcGIS. Level 1 is the closest to the class mean.</source>
  <translation>ArcGIS 的 14 个置信度级别。第 1 级最接近类别均值。</translation>
</message>
<message>
  <source>The ROI is outside the valid area of the layer's CRS.</source>
  <translation>该 ROI 超出了图层坐标参照系的有效范围。</translation>
</message>
<message>
  <source>The a priori probability of each class. Set the table or the file in the advanced parameters.</source>
  <translation>各类别的先验概率。先验概率表或文件在高级参数中设置。</translation>
</message>
<message>
  <source>The archive, directory, metadata file or any band file of each product.</source>
  <translation>各产品的压缩包、目录、元数据文件或任一波段文件。</translation>
</message>
<message>
  <source>The area of interest. Only the pixels inside these polygons are processed.</source>
  <translation>研究区。仅处理这些多边形内的像元。</translation>
</message>
<message>
  <source>The areas are based on pixel counts. For area estimates with confidence intervals, use Assess accuracy.</source>
  <translation>面积由像元计数得出。若需带置信区间的面积估计值，请使用“精度评价”。</translation>
</message>
<message>
  <source>The band subset is stored in the signature file, so use the full image as the input of the classification.</source>
  <translation>波段子集保存在特征文件中，因此分类时请输入完整影像。</translation>
</message>
<message>
  <source>The class map or change map to assess.</source>
  <translation>要评价的分类图或变化图。</translation>
</message>
<message>
  <source>The class names, if the class field contains codes.</source>
  <translation>类别字段存储代码时，此字段提供类别名称。</translation>
</message>
<message>
  <source>The classification of this date, consistent with the change map.</source>
  <translation>该时相的分类结果，与变化图一致。</translation>
</message>
<message>
  <source>The confusion matrix, accuracies, and area estimates with confidence intervals.</source>
  <translation>混淆矩阵、各项精度以及带置信区间的面积估计值。</translation>
</message>
<message>
  <source>The default allocation gives rare classes enough points to estimate their accuracy and area.</source>
  <translation>默认分配方式为稀有类别分配足够的样点，以估计其精度和面积。</translation>
</message>
<message>
  <source>The edits could not be saved, and remain in the edit buffer: {0}</source>
  <translation>无法保存编辑，编辑内容仍保留在编辑缓冲区中：{0}</translation>
</message>
<message>
  <source>The equivalent number of looks (ENL). If it is not set, it is estimated for each class.</source>
  <translation>等效视数（ENL）。若未设置，则按类别分别估计。</translation>
</message>
<message>
  <source>The example satellite products are in {0}. Next, run Prepare an image from the Processing Toolbox.</source>
  <translation>示例卫星产品位于 {0}。接下来，请在处理工具箱中运行“影像预处理”。</translation>
</message>
<message>
  <source>The field "{0}" is limited to {1} bytes. Enter a shorter name.</source>
  <translation>字段“{0}”最多容纳 {1} 个字节。请输入更短的名称。</translation>
</message>
<message>
  <source>The field that contains the class of each ROI.</source>
  <translation>存储各 ROI 类别的字段。</translation>
</message>
<message>
  <source>The field that contains the reference class, as a class code or class name of the map.</source>
  <translation>存储参考类别的字段，取值为地图的类别代码或类别名称。</translation>
</message>
<message>
  <source>The field that contains the zone names. If it is not set, each feature is a zone, identified by its feature ID.</source>
  <translation>存储分区名称的字段。若未设置，则每个要素为一个分区，以要素 ID 标识。</translation>
</message>
<message>
  <source>The image to classify.</source>
  <translation>要分类的影像。</translation>
</message>
<message>
  <source>The layer filter may hide ROIs of this class. Clear the filter.</source>
  <translation>图层的过滤条件可能隐藏了此类别的 ROI。请清除过滤条件。</translation>
</message>
<message>
  <source>The layer of training regions of interest.</source>
  <translation>训练样本（ROI）图层。</translation>
</message>
<message>
  <source>The map from which the sample was drawn. Required only if it is not the input map, and the points have no stratum fields.</source>
  <translation>抽取样本所用的地图。仅当它不是输入地图且样点没有分层字段时才需要设置。</translation>
</message>
<message>
  <source>The mask values or bits to exclude, such as "2,4" for Fmask or "bits 0-4" for Landsat. Not required for a product's quality band or for a binary mask (0 and one other value).</source>
  <translation>要排除的掩膜值或比特位，例如 Fmask 用“2,4”，Landsat 用“bits 0-4”。产品的质量波段或二值掩膜（0 和另一个值）无需设置。</translation>
</message>
<message>
  <source>The maximum number of Gaussian mixture components per class. The number is selected from the training pixels.</source>
  <translation>每个类别的高斯混合分量数上限。实际分量数根据训练像元选择。</translation>
</message>
<message>
  <source>The model and the other settings are selected by cross-validation. To reproduce the results of ArcGIS, ENVI or GRASS, set Covariance estimator to Per class (standard maximum likelihood).</source>
  <translation>模型和其他设置通过交叉验证选择。若要复现 ArcGIS、ENVI 或 GRASS 的结果，请将“协方差估计方法”设为“按类别（标准最大似然）”。</translation>
</message>
<message>
  <source>The output is reflectance with common band names, so that signatures apply across dates and sensors. Cloud, cloud shadow and fill pixels are nodata.</source>
  <translation>输出为采用通用波段名称的反射率，因此类别特征可跨时相、跨传感器使用。云、云阴影和填充像元为无数据。</translation>
</message>
<message>
  <source>The pixel count and the area in hectares of each class.</source>
  <translation>各类别的像元数和面积（公顷）。</translation>
</message>
<message>
  <source>The pixel count and the area in hectares of each from-to class pair that occurs.</source>
  <translation>出现的每种类别转移的像元数和面积（公顷）。</translation>
</message>
<message>
  <source>The point is outside the map. Skip it, or select the sampled map.</source>
  <translation>该样点位于地图范围之外。请跳过，或选择抽样所用的地图。</translation>
</message>
<message>
  <source>The posterior probability of the assigned class, from 0 to 1.</source>
  <translation>所属类别的后验概率，取值 0 到 1。</translation>
</message>
<message>
  <source>The preview starts when two classes have ROIs.</source>
  <translation>两个类别均有 ROI 后即开始预览。</translation>
</message>
<message>
  <source>The prior probabilities and the smoothing default to the values that training recommends. To reproduce another program's classification from its signature file, set Smoothing to 0.</source>
  <translation>先验概率和平滑默认采用训练推荐值。若要用其他软件的特征文件复现其分类结果，请将“平滑”设为 0。</translation>
</message>
<message>
  <source>The reference image. For a change map, the before image.</source>
  <translation>参考影像。对于变化图，指前时相影像。</translation>
</message>
<message>
  <source>The same seed gives the same clusters.</source>
  <translation>随机种子相同，则聚类结果相同。</translation>
</message>
<message>
  <source>The same seed gives the same points.</source>
  <translation>随机种子相同，则样点相同。</translation>
</message>
<message>
  <source>The sample has no points. Clear its filter, or create a sample with New.</source>
  <translation>样本中没有样点。请清除其过滤条件，或单击“新建”创建样本。</translation>
</message>
<message>
  <source>The scale of the SAR pixel values. Automatic selects decibels if many values are negative, and intensity otherwise.</source>
  <translation>SAR 像元值的标度。选择“自动”时，若负值较多则按分贝处理，否则按强度处理。</translation>
</message>
<message>
  <source>The signatures that joint classification adapts to the after image (signature extension). Use them for the before image of the next image pair.</source>
  <translation>联合分类针对后时相影像调整后的类别特征（特征扩展）。可用于下一对影像的前时相影像。</translation>
</message>
<message>
  <source>The standard error of the overall accuracy. 0.02 gives a 95 % confidence interval of about ± 4 percentage points.</source>
  <translation>总体精度的标准误。0.02 对应的 95 % 置信区间约为 ± 4 个百分点。</translation>
</message>
<message>
  <source>The total sample size. It is ignored if a target standard error is set.</source>
  <translation>总样本量。若设置了目标标准误，则忽略此值。</translation>
</message>
<message>
  <source>The weight of neighbouring pixels in a Markov random field. 0 is per-pixel classification, and 1 is the weight that training recommends.</source>
  <translation>马尔可夫随机场中邻域像元的权重。0 表示逐像元分类，1 表示训练推荐的权重。</translation>
</message>
<message>
  <source>The weight of neighbouring pixels in a Markov random field. Post-classification comparison does not use it.</source>
  <translation>马尔可夫随机场中邻域像元的权重。分类后比较不使用此参数。</translation>
</message>
<message>
  <source>The zones can be in any CRS, and can overlap. Features with the same name form one zone. Without a zone layer, the areas of the entire map are computed.</source>
  <translation>分区的坐标参照系不限，且可相互重叠。同名要素构成一个分区。若未设置分区图层，则计算整幅地图的面积。</translation>
</message>
<message>
  <source>This plugin needs scipy, which is not installed. Install scipy in the Python environment of QGIS, and restart QGIS.</source>
  <translation>本插件需要 scipy，但尚未安装。请在 QGIS 的 Python 环境中安装 scipy，然后重启 QGIS。</translation>
</message>
<message>
  <source>To leave outlier pixels unclassified, set Reject fraction in the advanced parameters, for example to 0.01. A pixel that is nodata in any band is nodata in the output.</source>
  <translation>若要使异常像元保持未分类，请在高级参数中设置“剔除分数”，例如 0.01。任一波段为无数据的像元在输出中为无数据。</translation>
</message>
<message>
  <source>Toggle date (F)</source>
  <translation>切换时相 (F)</translation>
</message>
<message>
  <source>Tolerance</source>
  <translation>容差</translation>
</message>
<message>
  <source>Train</source>
  <translation>训练</translation>
</message>
<message>
  <source>Train and label</source>
  <translation>训练与标注</translation>
</message>
<message>
  <source>Train signatures</source>
  <translation>训练类别特征</translation>
</message>
<message>
  <source>Training areas (ROIs)</source>
  <translation>训练样本（ROI）</translation>
</message>
<message>
  <source>Training report</source>
  <translation>训练报告</translation>
</message>
<message>
  <source>Transitions</source>
  <translation>转移表</translation>
</message>
<message>
  <source>Transitions to highlight</source>
  <translation>要突出显示的转移类型</translation>
</message>
<message>
  <source>Treat pixels that are zero in all bands as valid data</source>
  <translation>将所有波段均为零的像元视为有效数据</translation>
</message>
<message>
  <source>Treat undeclared fill values as valid data</source>
  <translation>将未声明的填充值视为有效数据</translation>
</message>
<message>
  <source>Two class maps: they are compared pixel by pixel (post-classification comparison).</source>
  <translation>两幅分类图：逐像元比较（分类后比较）。</translation>
</message>
<message>
  <source>Two images with a signature file: both dates are classified jointly, which avoids most false change. Signatures for the before image are sufficient.</source>
  <translation>两幅影像，有特征文件：对两个时相进行联合分类，可避免大部分伪变化。只需前时相影像的特征文件即可。</translation>
</message>
<message>
  <source>Two images without a signature file: the output is a binary change map. Optional training samples define which type of change to detect.</source>
  <translation>两幅影像，无特征文件：输出二值变化图。可选用训练样本来指定要检测的变化类型。</translation>
</message>
<message>
  <source>Type another digit, or press Enter.</source>
  <translation>请再输入一位数字，或按回车键。</translation>
</message>
<message>
  <source>Type the class number of the outlined pixel.</source>
  <translation>请键入方框内像元的类别编号。</translation>
</message>
<message>
  <source>Uncertainty</source>
  <translation>不确定性</translation>
</message>
<message>
  <source>Uncertainty shows where to add ROIs.</source>
  <translation>“不确定性”显示应在何处添加 ROI。</translation>
</message>
<message>
  <source>Use labelled points from Draw a reference sample. Polygons are also accepted, but give no confidence intervals. Do not use the training ROIs as reference data.</source>
  <translation>请使用由“抽取参考样本”生成并已标注的样点。也可使用多边形，但不提供置信区间。请勿将训练 ROI 用作参考数据。</translation>
</message>
<message>
  <source>Use the extension .json, or .gsg for ArcGIS.</source>
  <translation>扩展名使用 .json；用于 ArcGIS 时使用 .gsg。</translation>
</message>
<message>
  <source>Used for both images, unless a signature file is set for the after image.</source>
  <translation>用于两幅影像，除非为后时相影像另设了特征文件。</translation>
</message>
<message>
  <source>Used only to compute the sample size from the target standard error.</source>
  <translation>仅用于根据目标标准误计算样本量。</translation>
</message>
<message>
  <source>Uses the valid bands of each pixel, as in scan-line gaps or partly cloudy stacks. If unchecked, these pixels are nodata.</source>
  <translation>使用各像元的有效波段，适用于扫描行缺失或部分有云的叠加影像。若不勾选，这些像元为无数据。</translation>
</message>
<message>
  <source>With minimum distance or spectral angle, the rule images contain the distances or the angles.</source>
  <translation>使用最小距离或光谱角时，规则影像存储距离或角度。</translation>
</message>
<message>
  <source>Zonal areas report</source>
  <translation>分区面积报告</translation>
</message>
<message>
  <source>Zone field</source>
  <translation>分区字段</translation>
</message>
<message>
  <source>Zone layer</source>
  <translation>分区图层</translation>
</message>
<message>
  <source>change detection,land cover,cross tabulation,transition matrix,deforestation,MAD,SAR</source>
  <translation>变化检测,土地覆盖,交叉制表,转移矩阵,毁林,MAD,SAR</translation>
</message>
<message>
  <source>confusion matrix,error matrix,kappa,validation,area estimation,Olofsson</source>
  <translation>混淆矩阵,误差矩阵,kappa,验证,面积估计,Olofsson</translation>
</message>
<message>
  <source>reclassify,group,sieve,minimum mapping unit,polygonize,forest loss</source>
  <translation>重分类,分组,碎斑去除,最小制图单元,矢量化,森林损失</translation>
</message>
<message>
  <source>stratified,random points,sampling,validation,ground truth,Olofsson</source>
  <translation>分层,随机点,抽样,验证,地面真值,Olofsson</translation>
</message>
<message>
  <source>supervised,land cover,MLC,training,ROI,signature,separability,gsg</source>
  <translation>监督分类,土地覆盖,MLC,训练,ROI,特征文件,可分性,gsg</translation>
</message>
<message>
  <source>supervised,land cover,land use,MLC,Mahalanobis,minimum distance,spectral angle</source>
  <translation>监督分类,土地覆盖,土地利用,MLC,马氏距离,最小距离,光谱角</translation>
</message>
<message>
  <source>unsupervised,Iso Cluster,ISODATA,k-means,i.cluster,Gaussian mixture</source>
  <translation>非监督,Iso Cluster,ISODATA,k 均值,i.cluster,高斯混合</translation>
</message>
<message>
  <source>zonal histogram,tabulate area,hectares,districts,statistics</source>
  <translation>分区直方图,面积制表,公顷,行政区,统计</translation>
</message>
<message>
  <source>{0} cannot be {1}. Check the valid range, or that the file or layer exists.</source>
  <translation>{0} 不能为 {1}。请检查有效取值范围，或确认文件或图层存在。</translation>
</message>
<message>
  <source>{0} is missing.</source>
  <translation>缺少 {0}。</translation>
</message>
</context>
</TS>
