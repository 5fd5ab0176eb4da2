<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<!-- Machine translation, not reviewed by a native speaker. -->
<TS version="2.1" language="es">
<context>
<name>maxlik</name>
<message>
  <source>%v of %m labelled</source>
  <translation>%v de %m etiquetados</translation>
</message>
<message>
  <source>(after image)</source>
  <translation>(imagen posterior)</translation>
</message>
<message>
  <source>(before image)</source>
  <translation>(imagen anterior)</translation>
</message>
<message>
  <source>0 is no change and 1 is change.</source>
  <translation>0 es sin cambio y 1 es cambio.</translation>
</message>
<message>
  <source>A Gaussian mixture suits multimodal classes, and Student's t suits classes with outliers. Gamma and Fisher are for SAR, and assume independent bands.</source>
  <translation>La mezcla gaussiana es adecuada para clases multimodales, y la t de Student, para clases con valores atípicos. Gamma y Fisher son para SAR y suponen bandas independientes.</translation>
</message>
<message>
  <source>A GeoTIFF of reflectance from 0 to 1, displayed as a natural colour composite.</source>
  <translation>Un GeoTIFF de reflectancia de 0 a 1, mostrado como composición en color natural.</translation>
</message>
<message>
  <source>A GeoTIFF with class names and colours.</source>
  <translation>Un GeoTIFF con los nombres y colores de las clases.</translation>
</message>
<message>
  <source>A band number in the cloud mask raster or, if none is set, in the image.</source>
  <translation>Un número de banda del ráster de máscara de nubes o, si no se indica ninguno, de la imagen.</translation>
</message>
<message>
  <source>A change map needs two different images. Select Image and After image.</source>
  <translation>Un mapa de cambios requiere dos imágenes distintas. Seleccione Imagen e Imagen posterior.</translation>
</message>
<message>
  <source>A class code or name, and its prior probability. Unlisted classes share the remaining probability equally. A prior of 0 excludes the class.</source>
  <translation>Un código o nombre de clase y su probabilidad a priori. Las clases no indicadas se reparten por igual la probabilidad restante. Una probabilidad de 0 excluye la clase.</translation>
</message>
<message>
  <source>A classified raster from this plugin or from any other software.</source>
  <translation>Un ráster clasificado con este complemento o con cualquier otro programa.</translation>
</message>
<message>
  <source>A ground truth raster to use instead of reference features. It gives no confidence intervals.</source>
  <translation>Un ráster de verdad terreno que se usa en lugar de los objetos de referencia. No proporciona intervalos de confianza.</translation>
</message>
<message>
  <source>A map of the zones, and the class areas in each zone.</source>
  <translation>Un mapa de las zonas y la superficie de las clases en cada zona.</translation>
</message>
<message>
  <source>A map preview, the class areas and the parameters.</source>
  <translation>Una vista previa del mapa, la superficie de las clases y los parámetros.</translation>
</message>
<message>
  <source>A multiband raster, several band files, or a class map.</source>
  <translation>Un ráster multibanda, varios archivos de banda o un mapa de clases.</translation>
</message>
<message>
  <source>A new class name, and the codes or names of the classes to merge, separated by semicolons.</source>
  <translation>Un nombre de clase nuevo y los códigos o nombres de las clases que se fusionan, separados por punto y coma.</translation>
</message>
<message>
  <source>A pixel is counted in every polygon that contains its centre.</source>
  <translation>Un píxel se cuenta en todos los polígonos que contienen su centro.</translation>
</message>
<message>
  <source>A pixel is unclassified if it is farther than this from its class mean. The unit is standard deviations, band units for minimum distance, or degrees for spectral angle.</source>
  <translation>Un píxel queda sin clasificar si su distancia a la media de su clase supera este valor. Se expresa en desviaciones estándar, en unidades de las bandas para la mínima distancia o en grados para el ángulo espectral.</translation>
</message>
<message>
  <source>A pixel is unclassified if its tail probability (p-value) in the assigned class is below this fraction.</source>
  <translation>Un píxel queda sin clasificar si su probabilidad de cola (valor p) en la clase asignada es inferior a esta fracción.</translation>
</message>
<message>
  <source>A pixel is unclassified if the posterior probability of its class is below this threshold.</source>
  <translation>Un píxel queda sin clasificar si la probabilidad a posteriori de su clase es inferior a este umbral.</translation>
</message>
<message>
  <source>A point layer with a "reference" field.</source>
  <translation>Una capa de puntos con un campo "reference".</translation>
</message>
<message>
  <source>A raster of class codes to use instead of ROIs. Nodata is unlabelled, and so is 0 unless it has a class name.</source>
  <translation>Un ráster de códigos de clase que se usa en lugar de las ROI. Los píxeles sin datos se consideran sin etiquetar, al igual que el 0 si no tiene nombre de clase.</translation>
</message>
<message>
  <source>A reference sample can assess any map of the same area. To assess several classes as one, merge them in Class groups, for example "Forest &gt; *" into "Forest loss".</source>
  <translation>Una muestra de referencia permite evaluar cualquier mapa de la misma área. Para evaluar varias clases como una sola, fusiónelas en Grupos de clases, por ejemplo "Bosque &gt; *" en "Pérdida de bosque".</translation>
</message>
<message>
  <source>A reference sample that was labelled for the input map can also assess the output map.</source>
  <translation>Una muestra de referencia etiquetada para el mapa de entrada también permite evaluar el mapa de salida.</translation>
</message>
<message>
  <source>A separate raster that flags the pixels to exclude.</source>
  <translation>Un ráster independiente que marca los píxeles que se excluyen.</translation>
</message>
<message>
  <source>A signature file from Train signatures, ArcGIS, GRASS or SAGA.</source>
  <translation>Un archivo de firmas de Entrenar firmas, ArcGIS, GRASS o SAGA.</translation>
</message>
<message>
  <source>A smaller region is merged into the neighbouring region with the longest shared boundary.</source>
  <translation>Una región más pequeña se fusiona con la región vecina con la que comparte el límite más largo.</translation>
</message>
<message>
  <source>A stored pixel value to treat as nodata, in addition to any that the file or the layer declares.</source>
  <translation>Un valor de píxel almacenado que se trata como sin datos, además de los que declaren el archivo o la capa.</translation>
</message>
<message>
  <source>A text file with one class and its probability per line, as in an ArcGIS a priori probability file.</source>
  <translation>Un archivo de texto con una clase y su probabilidad por línea, como un archivo de probabilidades a priori de ArcGIS.</translation>
</message>
<message>
  <source>Accuracy</source>
  <translation>Exactitud</translation>
</message>
<message>
  <source>Accuracy and areas</source>
  <translation>Exactitud y superficies</translation>
</message>
<message>
  <source>Accuracy report</source>
  <translation>Informe de exactitud</translation>
</message>
<message>
  <source>Accuracy table</source>
  <translation>Tabla de exactitud</translation>
</message>
<message>
  <source>Acquisition date (after image)</source>
  <translation>Fecha de adquisición (imagen posterior)</translation>
</message>
<message>
  <source>Acquisition date (before image)</source>
  <translation>Fecha de adquisición (imagen anterior)</translation>
</message>
<message>
  <source>Adapted signature file (after image)</source>
  <translation>Archivo de firmas adaptado (imagen posterior)</translation>
</message>
<message>
  <source>Add ROI</source>
  <translation>Añadir ROI</translation>
</message>
<message>
  <source>Add a class for each land cover type, such as Forest and Water.</source>
  <translation>Añada una clase por cada tipo de cobertura del suelo, como Bosque y Agua.</translation>
</message>
<message>
  <source>Add class</source>
  <translation>Añadir clase</translation>
</message>
<message>
  <source>Add each product as it was downloaded: its zip or tar archive, its directory, its metadata file or any of its band files. Landsat 4 to 9, Sentinel-2, HLS and PlanetScope are supported.</source>
  <translation>Añada cada producto tal como se descargó: su archivo zip o tar, su directorio, su archivo de metadatos o cualquiera de sus archivos de banda. Se admiten Landsat 4 a 9, Sentinel-2, HLS y PlanetScope.</translation>
</message>
<message>
  <source>Add points or lines for two classes with the QGIS digitising tools.</source>
  <translation>Añada puntos o líneas de dos clases con las herramientas de digitalización de QGIS.</translation>
</message>
<message>
  <source>Additional nodata value</source>
  <translation>Valor sin datos adicional</translation>
</message>
<message>
  <source>Additional rasters</source>
  <translation>Rásteres adicionales</translation>
</message>
<message>
  <source>Adds a buffer stratum for omission errors. A buffer of 1 or 2 pixels often narrows the confidence intervals of a change map.</source>
  <translation>Añade un estrato de buffer para los errores de omisión. Un buffer de 1 o 2 píxeles suele reducir los intervalos de confianza de un mapa de cambios.</translation>
</message>
<message>
  <source>Adds the local means of the bands as features. Training then also selects the smoothing weight.</source>
  <translation>Añade las medias locales de las bandas como variables. El entrenamiento selecciona entonces también el peso del suavizado.</translation>
</message>
<message>
  <source>After image</source>
  <translation>Imagen posterior</translation>
</message>
<message>
  <source>All files</source>
  <translation>Todos los archivos</translation>
</message>
<message>
  <source>All points are labelled. Click Save, then Assess accuracy.</source>
  <translation>Todos los puntos están etiquetados. Pulse Guardar y después Evaluar la exactitud.</translation>
</message>
<message>
  <source>Always</source>
  <translation>Siempre</translation>
</message>
<message>
  <source>Amber: low confidence. Pink: outliers. Add ROIs there.</source>
  <translation>Ámbar: confianza baja. Rosa: valores atípicos. Añada ROI ahí.</translation>
</message>
<message>
  <source>Amplitude</source>
  <translation>Amplitud</translation>
</message>
<message>
  <source>Applies if both dates have class names. Otherwise classes are matched by code.</source>
  <translation>Se aplica si ambas fechas tienen nombres de clase. Si no, las clases se emparejan por código.</translation>
</message>
<message>
  <source>Approximate preview: zoom in for full resolution.</source>
  <translation>Vista previa aproximada: acerque el zoom para la resolución completa.</translation>
</message>
<message>
  <source>Area report</source>
  <translation>Informe de superficies</translation>
</message>
<message>
  <source>Area-weighted accuracy and area estimates, with one row per class.</source>
  <translation>Estimaciones de exactitud y superficie ponderadas por superficie, con una fila por clase.</translation>
</message>
<message>
  <source>Areas</source>
  <translation>Superficies</translation>
</message>
<message>
  <source>Areas and accuracy</source>
  <translation>Superficies y exactitud</translation>
</message>
<message>
  <source>Areas by zone</source>
  <translation>Superficies por zona</translation>
</message>
<message>
  <source>Assess accuracy</source>
  <translation>Evaluar la exactitud</translation>
</message>
<message>
  <source>Assign selected ROIs</source>
  <translation>Asignar ROI seleccionadas</translation>
</message>
<message>
  <source>Assigns each pixel of an image to its most probable class.</source>
  <translation>Asigna cada píxel de una imagen a su clase más probable.</translation>
</message>
<message>
  <source>Automatic</source>
  <translation>Automático</translation>
</message>
<message>
  <source>Automatic selects joint classification if a signature file is set. Otherwise it selects SAR ratio for SAR images, spectral change for other images, and post-classification comparison for class maps.</source>
  <translation>Automático selecciona la clasificación conjunta si se indica un archivo de firmas. Si no, selecciona el cociente SAR para imágenes SAR, el cambio espectral para las demás imágenes y la comparación posclasificación para mapas de clases.</translation>
</message>
<message>
  <source>Automatic shrinkage</source>
  <translation>Contracción automática</translation>
</message>
<message>
  <source>Automatic shrinkage regularises the covariance matrices, for few training pixels, many bands or constant bands.</source>
  <translation>La contracción automática regulariza las matrices de covarianza cuando hay pocos píxeles de entrenamiento, muchas bandas o bandas constantes.</translation>
</message>
<message>
  <source>Back</source>
  <translation>Atrás</translation>
</message>
<message>
  <source>Band subset (e.g. 1-5,7)</source>
  <translation>Subconjunto de bandas (p. ej., 1-5,7)</translation>
</message>
<message>
  <source>Before image</source>
  <translation>Imagen anterior</translation>
</message>
<message>
  <source>Best by cross-validation</source>
  <translation>El mejor por validación cruzada</translation>
</message>
<message>
  <source>Buffer around change (pixels)</source>
  <translation>Buffer alrededor del cambio (píxeles)</translation>
</message>
<message>
  <source>Cancel</source>
  <translation>Cancelar</translation>
</message>
<message>
  <source>Cannot write "{0}": {1}</source>
  <translation>No se puede escribir "{0}": {1}</translation>
</message>
<message>
  <source>Change colour…</source>
  <translation>Cambiar color…</translation>
</message>
<message>
  <source>Change detection method</source>
  <translation>Método de detección de cambios</translation>
</message>
<message>
  <source>Change label field</source>
  <translation>Campo de etiqueta de cambio</translation>
</message>
<message>
  <source>Change map</source>
  <translation>Mapa de cambios</translation>
</message>
<message>
  <source>Change mask</source>
  <translation>Máscara de cambio</translation>
</message>
<message>
  <source>Change report</source>
  <translation>Informe de cambios</translation>
</message>
<message>
  <source>Change training samples</source>
  <translation>Muestras de entrenamiento de cambio</translation>
</message>
<message>
  <source>Class</source>
  <translation>Clase</translation>
</message>
<message>
  <source>Class "{0}" already exists. To combine two classes, use Edit ▸ Merge into.</source>
  <translation>La clase "{0}" ya existe. Para fusionar dos clases, use Editar ▸ Fusionar con.</translation>
</message>
<message>
  <source>Class colour field</source>
  <translation>Campo de color de clase</translation>
</message>
<message>
  <source>Class field</source>
  <translation>Campo de clase</translation>
</message>
<message>
  <source>Class groups</source>
  <translation>Grupos de clases</translation>
</message>
<message>
  <source>Class map</source>
  <translation>Mapa de clases</translation>
</message>
<message>
  <source>Class map of the earlier date</source>
  <translation>Mapa de clases de la fecha anterior</translation>
</message>
<message>
  <source>Class map of the later date</source>
  <translation>Mapa de clases de la fecha posterior</translation>
</message>
<message>
  <source>Class map or change map</source>
  <translation>Mapa de clases o de cambios</translation>
</message>
<message>
  <source>Class map saved.</source>
  <translation>Mapa de clases guardado.</translation>
</message>
<message>
  <source>Class name</source>
  <translation>Nombre de clase</translation>
</message>
<message>
  <source>Class name field</source>
  <translation>Campo de nombre de clase</translation>
</message>
<message>
  <source>Class separability, cross-validation accuracy, and the ROIs to correct.</source>
  <translation>La separabilidad de las clases, la exactitud por validación cruzada y las ROI que deben corregirse.</translation>
</message>
<message>
  <source>Classes cannot be written to the field "{0}". Set Class field to a text or numeric field that is neither joined nor virtual.</source>
  <translation>No se pueden escribir las clases en el campo "{0}". Seleccione en Campo de clase un campo de texto o numérico que no sea virtual ni proceda de una unión.</translation>
</message>
<message>
  <source>Classes to merge</source>
  <translation>Clases que se fusionan</translation>
</message>
<message>
  <source>Classes to merge in both the map and the reference data.</source>
  <translation>Clases que se fusionan tanto en el mapa como en los datos de referencia.</translation>
</message>
<message>
  <source>Classification report</source>
  <translation>Informe de clasificación</translation>
</message>
<message>
  <source>Classify image…</source>
  <translation>Clasificar imagen…</translation>
</message>
<message>
  <source>Classify pixels with missing bands</source>
  <translation>Clasificar píxeles sin datos en algunas bandas</translation>
</message>
<message>
  <source>Classifying…</source>
  <translation>Clasificando…</translation>
</message>
<message>
  <source>Click New to draw a stratified random sample.</source>
  <translation>Pulse Nueva para extraer una muestra aleatoria estratificada.</translation>
</message>
<message>
  <source>Click a seed pixel of the class.</source>
  <translation>Haga clic en un píxel semilla de la clase.</translation>
</message>
<message>
  <source>Click to add vertices. Right-click to finish.</source>
  <translation>Haga clic para añadir vértices y clic derecho para terminar.</translation>
</message>
<message>
  <source>Clip to mask</source>
  <translation>Recortar por la máscara</translation>
</message>
<message>
  <source>Cloud mask band</source>
  <translation>Banda de la máscara de nubes</translation>
</message>
<message>
  <source>Cloud mask raster</source>
  <translation>Ráster de máscara de nubes</translation>
</message>
<message>
  <source>Cloud mask values</source>
  <translation>Valores de la máscara de nubes</translation>
</message>
<message>
  <source>Clouds in a satellite product are masked with its quality band. For other images, set a cloud mask in the advanced parameters, or clouds are detected as change.</source>
  <translation>Las nubes de un producto satelital se enmascaran con su banda de calidad. Para otras imágenes, indique una máscara de nubes en los parámetros avanzados; de lo contrario, las nubes se detectan como cambio.</translation>
</message>
<message>
  <source>Clusters</source>
  <translation>Clústeres</translation>
</message>
<message>
  <source>Clusters are numbered in order of increasing brightness.</source>
  <translation>Los clústeres se numeran en orden creciente de brillo.</translation>
</message>
<message>
  <source>Co-register the images</source>
  <translation>Corregistrar las imágenes</translation>
</message>
<message>
  <source>Colour infrared</source>
  <translation>Infrarrojo color</translation>
</message>
<message>
  <source>Computes the confusion matrix of a map against reference data, and estimates the area of each class.</source>
  <translation>Calcula la matriz de confusión de un mapa frente a los datos de referencia y estima la superficie de cada clase.</translation>
</message>
<message>
  <source>Computes the spectral signature of each class from training areas (regions of interest, ROIs).</source>
  <translation>Calcula la firma espectral de cada clase a partir de áreas de entrenamiento (regiones de interés, ROI).</translation>
</message>
<message>
  <source>Confidence</source>
  <translation>Confianza</translation>
</message>
<message>
  <source>Converts satellite products to one multiband raster that is ready for classification.</source>
  <translation>Convierte productos satelitales en un único ráster multibanda listo para clasificar.</translation>
</message>
<message>
  <source>Corrects a uniform shift of up to 30 pixels. The estimated shift is written to the log.</source>
  <translation>Corrige un desplazamiento uniforme de hasta 30 píxeles. El desplazamiento estimado se escribe en el registro.</translation>
</message>
<message>
  <source>Covariance estimator</source>
  <translation>Estimador de covarianza</translation>
</message>
<message>
  <source>Create an empty GeoPackage for ROIs.</source>
  <translation>Crear un GeoPackage vacío para las ROI.</translation>
</message>
<message>
  <source>Created the ROI layer {0}.</source>
  <translation>Se ha creado la capa de ROI {0}.</translation>
</message>
<message>
  <source>Creates stratified random points in the classes of a map, for accuracy assessment.</source>
  <translation>Crea puntos aleatorios estratificados en las clases de un mapa para evaluar su exactitud.</translation>
</message>
<message>
  <source>Decibels</source>
  <translation>Decibelios</translation>
</message>
<message>
  <source>Decision rule</source>
  <translation>Regla de decisión</translation>
</message>
<message>
  <source>Delete class</source>
  <translation>Eliminar clase</translation>
</message>
<message>
  <source>Delete class and its ROIs</source>
  <translation>Eliminar la clase y sus ROI</translation>
</message>
<message>
  <source>Detect change between two dates</source>
  <translation>Detectar cambios entre dos fechas</translation>
</message>
<message>
  <source>Diagonal (naive Bayes)</source>
  <translation>Diagonal (Bayes ingenuo)</translation>
</message>
<message>
  <source>Digitise a polygon ROI.</source>
  <translation>Digitalizar una ROI poligonal.</translation>
</message>
<message>
  <source>Draft preview. Training…</source>
  <translation>Vista previa provisional. Entrenando…</translation>
</message>
<message>
  <source>Draw a reference sample</source>
  <translation>Extraer una muestra de referencia</translation>
</message>
<message>
  <source>Each row of Class groups has a new class name and the classes to merge, such as "Open" and "Grass; Bare". On a change map, "Forest loss" and "Forest &gt; *" merges all transitions from forest. Unlisted classes are unchanged.</source>
  <translation>Cada fila de Grupos de clases contiene un nombre de clase nuevo y las clases que se fusionan, como "Terreno abierto" y "Pasto; Suelo desnudo". En un mapa de cambios, "Pérdida de bosque" y "Bosque &gt; *" fusiona todas las transiciones desde bosque. Las clases no indicadas no cambian.</translation>
</message>
<message>
  <source>Each value of the class field is fitted as a sub-class, and the map shows its group (information class).</source>
  <translation>Cada valor del campo de clase se ajusta como una subclase, y el mapa muestra su grupo (clase informacional).</translation>
</message>
<message>
  <source>Edit</source>
  <translation>Editar</translation>
</message>
<message>
  <source>Equal</source>
  <translation>Iguales</translation>
</message>
<message>
  <source>Estimated from the image</source>
  <translation>Estimadas a partir de la imagen</translation>
</message>
<message>
  <source>Expected accuracy</source>
  <translation>Exactitud esperada</translation>
</message>
<message>
  <source>Find spectral clusters</source>
  <translation>Buscar clústeres espectrales</translation>
</message>
<message>
  <source>Fisher (SAR)</source>
  <translation>Fisher (SAR)</translation>
</message>
<message>
  <source>For example, "Forest &gt; Built; Water &gt; *". Other transitions are shown in faded colours. The table lists all transitions.</source>
  <translation>Por ejemplo, "Bosque &gt; Urbano; Agua &gt; *". Las demás transiciones se muestran con colores atenuados. La tabla incluye todas las transiciones.</translation>
</message>
<message>
  <source>For example, 2019-06-01 or 2019. Used for annual rates of change. The date of a satellite product is read from the product.</source>
  <translation>Por ejemplo, 2019-06-01 o 2019. Se usa para las tasas anuales de cambio. La fecha de un producto satelital se lee del propio producto.</translation>
</message>
<message>
  <source>From 0 to 1. Not available for post-classification comparison.</source>
  <translation>De 0 a 1. No disponible en la comparación posclasificación.</translation>
</message>
<message>
  <source>From-to codes, where 1002 is a change from class 1 to class 2. For methods without classes, 0 is no change and 1 is change.</source>
  <translation>Códigos de origen-destino, donde 1002 es un cambio de la clase 1 a la clase 2. En los métodos sin clases, 0 es sin cambio y 1 es cambio.</translation>
</message>
<message>
  <source>Full-resolution preview.</source>
  <translation>Vista previa a resolución completa.</translation>
</message>
<message>
  <source>Gamma (SAR)</source>
  <translation>Gamma (SAR)</translation>
</message>
<message>
  <source>Gaussian</source>
  <translation>Gaussiano</translation>
</message>
<message>
  <source>Gaussian is the fastest to retrain after an edit.</source>
  <translation>El modelo Gaussiano es el más rápido de reentrenar tras una edición.</translation>
</message>
<message>
  <source>Gaussian mixture</source>
  <translation>Mezcla gaussiana</translation>
</message>
<message>
  <source>Given in a table or file</source>
  <translation>Indicadas en una tabla o un archivo</translation>
</message>
<message>
  <source>Ground truth points or polygons, in any CRS.</source>
  <translation>Puntos o polígonos de verdad terreno, en cualquier SRC.</translation>
</message>
<message>
  <source>Group field</source>
  <translation>Campo de grupo</translation>
</message>
<message>
  <source>Groups the pixels of an image into spectral clusters (unsupervised classification, without ROIs).</source>
  <translation>Agrupa los píxeles de una imagen en clústeres espectrales (clasificación no supervisada, sin ROI).</translation>
</message>
<message>
  <source>Grow</source>
  <translation>Expandir</translation>
</message>
<message>
  <source>HTML files</source>
  <translation>Archivos HTML</translation>
</message>
<message>
  <source>Hexadecimal or RGB colours, such as #1b7837 or 27,120,55.</source>
  <translation>Colores hexadecimales o RGB, como #1b7837 o 27,120,55.</translation>
</message>
<message>
  <source>Hold P to hide the preview.</source>
  <translation>Mantenga pulsada P para ocultar la vista previa.</translation>
</message>
<message>
  <source>How the points are allocated to the classes (strata).</source>
  <translation>Cómo se reparten los puntos entre las clases (estratos).</translation>
</message>
<message>
  <source>If unchecked, and the image declares no nodata value, these pixels are treated as its nodata border.</source>
  <translation>Si no se marca y la imagen no declara un valor sin datos, estos píxeles se tratan como su borde sin datos.</translation>
</message>
<message>
  <source>If unchecked, fill values such as -9999 and a black or white image border are treated as nodata.</source>
  <translation>Si no se marca, los valores de relleno como -9999 y el borde negro o blanco de la imagen se tratan como sin datos.</translation>
</message>
<message>
  <source>Ignore radiometric scale mismatch</source>
  <translation>Ignorar la discrepancia de escala radiométrica</translation>
</message>
<message>
  <source>Image</source>
  <translation>Imagen</translation>
</message>
<message>
  <source>In the units of the image's CRS, usually metres. The default is the finest resolution of the bands.</source>
  <translation>En las unidades del SRC de la imagen, normalmente metros. El valor predeterminado es la resolución más fina de las bandas.</translation>
</message>
<message>
  <source>Indices to add as bands: vegetation (NDVI), water (NDWI), built-up (NDBI), burn ratio (NBR) and moisture (NDMI).</source>
  <translation>Índices que se añaden como bandas: vegetación (NDVI), agua (NDWI), área construida (NDBI), área quemada (NBR) y humedad (NDMI).</translation>
</message>
<message>
  <source>Input image</source>
  <translation>Imagen de entrada</translation>
</message>
<message>
  <source>Integers are used as class codes. Class names are numbered in alphabetical order.</source>
  <translation>Los enteros se usan como códigos de clase. Los nombres de clase se numeran en orden alfabético.</translation>
</message>
<message>
  <source>Intensity</source>
  <translation>Intensidad</translation>
</message>
<message>
  <source>Interpret each point in high-resolution imagery or on the ground, and select its class in the "reference" field. Do not move or skip points. Then run Assess accuracy.</source>
  <translation>Interprete cada punto en imágenes de alta resolución o sobre el terreno y seleccione su clase en el campo "reference". No mueva ni omita puntos. Después ejecute Evaluar la exactitud.</translation>
</message>
<message>
  <source>It is reduced if the large classes would otherwise get too few points.</source>
  <translation>El mínimo se reduce si deja muy pocos puntos para las clases grandes.</translation>
</message>
<message>
  <source>Joint classification</source>
  <translation>Clasificación conjunta</translation>
</message>
<message>
  <source>Kappa coefficient</source>
  <translation>Coeficiente kappa</translation>
</message>
<message>
  <source>Keys 1 to 9 select a class, in this order.</source>
  <translation>Las teclas 1 a 9 seleccionan una clase, en este orden.</translation>
</message>
<message>
  <source>Label</source>
  <translation>Etiquetar</translation>
</message>
<message>
  <source>Label point</source>
  <translation>Etiquetar punto</translation>
</message>
<message>
  <source>Label raster</source>
  <translation>Ráster de etiquetas</translation>
</message>
<message>
  <source>Landsat,Sentinel-2,HLS,PlanetScope,reflectance,cloud mask,mosaic,stack,clip,NDVI</source>
  <translation>Landsat,Sentinel-2,HLS,PlanetScope,reflectancia,máscara de nubes,mosaico,apilar,recortar,NDVI</translation>
</message>
<message>
  <source>Layer "{0}" is not editable. Save it as a GeoPackage with Export ▸ Save Features As.</source>
  <translation>La capa "{0}" no es editable. Guárdela como GeoPackage con Exportar ▸ Guardar objetos como.</translation>
</message>
<message>
  <source>Left arrow key</source>
  <translation>Tecla de flecha izquierda</translation>
</message>
<message>
  <source>Load example data</source>
  <translation>Cargar datos de ejemplo</translation>
</message>
<message>
  <source>Log-likelihoods</source>
  <translation>Log-verosimilitudes</translation>
</message>
<message>
  <source>Mahalanobis distance</source>
  <translation>Distancia de Mahalanobis</translation>
</message>
<message>
  <source>Map</source>
  <translation>Mapa</translation>
</message>
<message>
  <source>Maps land cover change between two dates, with the from-to class transitions.</source>
  <translation>Cartografía los cambios de cobertura del suelo entre dos fechas, con las transiciones entre clases de origen y destino.</translation>
</message>
<message>
  <source>Maps, the transition matrix, and gains, losses and flows by class.</source>
  <translation>Mapas, la matriz de transición y las ganancias, pérdidas y flujos por clase.</translation>
</message>
<message>
  <source>Mask clouds with the product's quality band</source>
  <translation>Enmascarar nubes con la banda de calidad del producto</translation>
</message>
<message>
  <source>Mask layer</source>
  <translation>Capa de máscara</translation>
</message>
<message>
  <source>Match classes by name</source>
  <translation>Emparejar clases por nombre</translation>
</message>
<message>
  <source>Maximum Likelihood</source>
  <translation>Máxima verosimilitud</translation>
</message>
<message>
  <source>Maximum components</source>
  <translation>Número máximo de componentes</translation>
</message>
<message>
  <source>Maximum distance</source>
  <translation>Distancia máxima</translation>
</message>
<message>
  <source>Maximum likelihood</source>
  <translation>Máxima verosimilitud</translation>
</message>
<message>
  <source>Maximum likelihood classification</source>
  <translation>Clasificación por máxima verosimilitud</translation>
</message>
<message>
  <source>Maximum spectral distance for Grow, in standard deviations of the local noise.</source>
  <translation>Distancia espectral máxima para Expandir, en desviaciones estándar del ruido local.</translation>
</message>
<message>
  <source>Mean spectrum of each class. Dashed: the pixel under the cursor.</source>
  <translation>Espectro medio de cada clase. Línea discontinua: el píxel bajo el cursor.</translation>
</message>
<message>
  <source>Merge classes</source>
  <translation>Fusionar clases</translation>
</message>
<message>
  <source>Merge classes and clean up</source>
  <translation>Fusionar clases y depurar</translation>
</message>
<message>
  <source>Merge into</source>
  <translation>Fusionar con</translation>
</message>
<message>
  <source>Merges the classes of a map, removes small regions (sieve), and converts the result to polygons.</source>
  <translation>Fusiona las clases de un mapa, elimina las regiones pequeñas (filtrado) y convierte el resultado en polígonos.</translation>
</message>
<message>
  <source>Minimum distance</source>
  <translation>Mínima distancia</translation>
</message>
<message>
  <source>Minimum mapping unit (pixels)</source>
  <translation>Unidad mínima cartografiable (píxeles)</translation>
</message>
<message>
  <source>Minimum points per class</source>
  <translation>Mínimo de puntos por clase</translation>
</message>
<message>
  <source>Minimum probability</source>
  <translation>Probabilidad mínima</translation>
</message>
<message>
  <source>Model</source>
  <translation>Modelo</translation>
</message>
<message>
  <source>Natural colour</source>
  <translation>Color natural</translation>
</message>
<message>
  <source>Neighbourhood features</source>
  <translation>Variables de vecindad</translation>
</message>
<message>
  <source>Neither the sample nor the map defines any classes. Create a sample with New.</source>
  <translation>Ni la muestra ni el mapa definen clases. Cree una muestra con Nueva.</translation>
</message>
<message>
  <source>New</source>
  <translation>Nueva</translation>
</message>
<message>
  <source>New class name</source>
  <translation>Nombre de clase nuevo</translation>
</message>
<message>
  <source>New…</source>
  <translation>Nueva…</translation>
</message>
<message>
  <source>No reference image. Select an image other than the map, or show a basemap.</source>
  <translation>No hay imagen de referencia. Seleccione una Imagen distinta del mapa o muestre un mapa base.</translation>
</message>
<message>
  <source>None</source>
  <translation>Ninguna</translation>
</message>
<message>
  <source>Number of clusters</source>
  <translation>Número de clústeres</translation>
</message>
<message>
  <source>Number of points</source>
  <translation>Número de puntos</translation>
</message>
<message>
  <source>Off</source>
  <translation>Desactivada</translation>
</message>
<message>
  <source>One band per class, in the order of the class codes.</source>
  <translation>Una banda por clase, en el orden de los códigos de clase.</translation>
</message>
<message>
  <source>One feature per connected region, with its class and its area in hectares.</source>
  <translation>Un objeto por región conexa, con su clase y su superficie en hectáreas.</translation>
</message>
<message>
  <source>One multiband raster, or several band files.</source>
  <translation>Un ráster multibanda o varios archivos de banda.</translation>
</message>
<message>
  <source>One row for each class that occurs in each zone.</source>
  <translation>Una fila por cada clase presente en cada zona.</translation>
</message>
<message>
  <source>Only maximum likelihood uses prior probabilities. Mahalanobis distance uses the pooled covariance matrix.</source>
  <translation>Solo la máxima verosimilitud usa probabilidades a priori. La distancia de Mahalanobis usa la matriz de covarianza combinada.</translation>
</message>
<message>
  <source>Only these bands are compared.</source>
  <translation>Solo se comparan estas bandas.</translation>
</message>
<message>
  <source>Opacity</source>
  <translation>Opacidad</translation>
</message>
<message>
  <source>Opening the image…</source>
  <translation>Abriendo la imagen…</translation>
</message>
<message>
  <source>Original style</source>
  <translation>Estilo original</translation>
</message>
<message>
  <source>Other date: {0}</source>
  <translation>Otra fecha: {0}</translation>
</message>
<message>
  <source>Other layers are hidden during labelling, so the map cannot bias the labels.</source>
  <translation>Las demás capas se ocultan durante el etiquetado para que el mapa no sesgue las etiquetas.</translation>
</message>
<message>
  <source>Out of memory. Close other programs, or use fewer threads or bands.</source>
  <translation>Memoria insuficiente. Cierre otros programas o use menos hilos o bandas.</translation>
</message>
<message>
  <source>Output pixel size</source>
  <translation>Tamaño de píxel de salida</translation>
</message>
<message>
  <source>Overall accuracy</source>
  <translation>Exactitud global</translation>
</message>
<message>
  <source>Overall accuracy: {0} %. The report has area estimates and confidence intervals.</source>
  <translation>Exactitud global: {0} %. El informe incluye estimaciones de superficie e intervalos de confianza.</translation>
</message>
<message>
  <source>Overrides the three thresholds above for individual classes. An empty cell uses the value above.</source>
  <translation>Sustituye los tres umbrales anteriores para clases concretas. Una celda vacía usa el valor indicado arriba.</translation>
</message>
<message>
  <source>Per class (standard maximum likelihood)</source>
  <translation>Por clase (máxima verosimilitud estándar)</translation>
</message>
<message>
  <source>Per-class thresholds</source>
  <translation>Umbrales por clase</translation>
</message>
<message>
  <source>Pixels</source>
  <translation>Píxeles</translation>
</message>
<message>
  <source>Point {0} of {1}</source>
  <translation>Punto {0} de {1}</translation>
</message>
<message>
  <source>Points or polygons with examples of change and of no change, such as new buildings and harvested fields.</source>
  <translation>Puntos o polígonos con ejemplos de cambio y de ausencia de cambio, como edificios nuevos y campos cosechados.</translation>
</message>
<message>
  <source>Polygon</source>
  <translation>Polígono</translation>
</message>
<message>
  <source>Polygons</source>
  <translation>Polígonos</translation>
</message>
<message>
  <source>Polygons, points or lines, in any CRS.</source>
  <translation>Polígonos, puntos o líneas, en cualquier SRC.</translation>
</message>
<message>
  <source>Pooled</source>
  <translation>Combinada</translation>
</message>
<message>
  <source>Possibly mislabelled ROIs, which cross-validation assigns to another class, each with the reason.</source>
  <translation>ROI posiblemente mal etiquetadas, que la validación cruzada asigna a otra clase, cada una con el motivo.</translation>
</message>
<message>
  <source>Post-classification comparison</source>
  <translation>Comparación posclasificación</translation>
</message>
<message>
  <source>Posterior probabilities</source>
  <translation>Probabilidades a posteriori</translation>
</message>
<message>
  <source>Prepare an image</source>
  <translation>Preparar una imagen</translation>
</message>
<message>
  <source>Prepared image</source>
  <translation>Imagen preparada</translation>
</message>
<message>
  <source>Preview</source>
  <translation>Vista previa</translation>
</message>
<message>
  <source>Prior probabilities</source>
  <translation>Probabilidades a priori</translation>
</message>
<message>
  <source>Prior probability</source>
  <translation>Probabilidad a priori</translation>
</message>
<message>
  <source>Prior probability file</source>
  <translation>Archivo de probabilidades a priori</translation>
</message>
<message>
  <source>Prior probability table</source>
  <translation>Tabla de probabilidades a priori</translation>
</message>
<message>
  <source>Probability</source>
  <translation>Probabilidad</translation>
</message>
<message>
  <source>Probability of change</source>
  <translation>Probabilidad de cambio</translation>
</message>
<message>
  <source>Producer's accuracy, from cross-validation on held-out ROIs.</source>
  <translation>Exactitud del productor, por validación cruzada con ROI excluidas del ajuste.</translation>
</message>
<message>
  <source>Proportional</source>
  <translation>Proporcional</translation>
</message>
<message>
  <source>Proportional to training sample size</source>
  <translation>Proporcionales al tamaño de la muestra de entrenamiento</translation>
</message>
<message>
  <source>Proportional, with a minimum per class</source>
  <translation>Proporcional, con un mínimo por clase</translation>
</message>
<message>
  <source>RGB</source>
  <translation>RGB</translation>
</message>
<message>
  <source>ROI diagnostics appear here.</source>
  <translation>Aquí aparece el diagnóstico de las ROI.</translation>
</message>
<message>
  <source>ROIs</source>
  <translation>ROI</translation>
</message>
<message>
  <source>Random seed</source>
  <translation>Semilla aleatoria</translation>
</message>
<message>
  <source>Rasters to stack as additional bands, such as elevation. Without satellite products, they are mosaicked or stacked.</source>
  <translation>Rásteres que se apilan como bandas adicionales, como la elevación. Sin productos satelitales, se unen en mosaico o se apilan.</translation>
</message>
<message>
  <source>Recommended by training</source>
  <translation>Recomendadas por el entrenamiento</translation>
</message>
<message>
  <source>Reference class field</source>
  <translation>Campo de clase de referencia</translation>
</message>
<message>
  <source>Reference data</source>
  <translation>Datos de referencia</translation>
</message>
<message>
  <source>Reference label: {0}</source>
  <translation>Etiqueta de referencia: {0}</translation>
</message>
<message>
  <source>Reference raster</source>
  <translation>Ráster de referencia</translation>
</message>
<message>
  <source>Reference sample</source>
  <translation>Muestra de referencia</translation>
</message>
<message>
  <source>Reference sample saved to {0}.</source>
  <translation>Muestra de referencia guardada en {0}.</translation>
</message>
<message>
  <source>Refine with unlabelled pixels (self-training)</source>
  <translation>Refinar con píxeles sin etiquetar (autoentrenamiento)</translation>
</message>
<message>
  <source>Refined map</source>
  <translation>Mapa depurado</translation>
</message>
<message>
  <source>Region growing: selects similar adjacent pixels.</source>
  <translation>Crecimiento de regiones: selecciona píxeles adyacentes similares.</translation>
</message>
<message>
  <source>Reject fraction</source>
  <translation>Fracción de rechazo</translation>
</message>
<message>
  <source>Rename class</source>
  <translation>Renombrar clase</translation>
</message>
<message>
  <source>Rename, recolour, merge or delete the selected class.</source>
  <translation>Renombrar, cambiar de color, fusionar o eliminar la clase seleccionada.</translation>
</message>
<message>
  <source>Rename…</source>
  <translation>Renombrar…</translation>
</message>
<message>
  <source>Report the area-weighted estimates with their confidence intervals.</source>
  <translation>Presente las estimaciones ponderadas por superficie con sus intervalos de confianza.</translation>
</message>
<message>
  <source>Required if the after image has different bands or classes.</source>
  <translation>Obligatorio si la imagen posterior tiene otras bandas o clases.</translation>
</message>
<message>
  <source>Required only for a change map.</source>
  <translation>Solo se requiere para un mapa de cambios.</translation>
</message>
<message>
  <source>Right arrow key</source>
  <translation>Tecla de flecha derecha</translation>
</message>
<message>
  <source>Rule image values</source>
  <translation>Valores de las imágenes de regla</translation>
</message>
<message>
  <source>Rule images</source>
  <translation>Imágenes de regla</translation>
</message>
<message>
  <source>Runs even if the pixel values differ from the training data by a gain or offset.</source>
  <translation>Se ejecuta aunque los valores de píxel difieran de los datos de entrenamiento por una ganancia o un desplazamiento.</translation>
</message>
<message>
  <source>Runs in the background, and is recorded in the Processing history.</source>
  <translation>Se ejecuta en segundo plano y se registra en el historial de Procesos.</translation>
</message>
<message>
  <source>SAR backscatter scale</source>
  <translation>Escala de retrodispersión SAR</translation>
</message>
<message>
  <source>SAR number of looks</source>
  <translation>Número de looks SAR</translation>
</message>
<message>
  <source>SAR ratio</source>
  <translation>Cociente SAR</translation>
</message>
<message>
  <source>Sample</source>
  <translation>Muestra</translation>
</message>
<message>
  <source>Sample allocation</source>
  <translation>Asignación de la muestra</translation>
</message>
<message>
  <source>Satellite products</source>
  <translation>Productos satelitales</translation>
</message>
<message>
  <source>Save</source>
  <translation>Guardar</translation>
</message>
<message>
  <source>Save class map</source>
  <translation>Guardar mapa de clases</translation>
</message>
<message>
  <source>Save it to a file, because the labels in a temporary layer are lost when QGIS closes.</source>
  <translation>Guarde la muestra en un archivo, porque las etiquetas de una capa temporal se pierden al cerrar QGIS.</translation>
</message>
<message>
  <source>Save layer edits. Edit ▸ Undo reverts unsaved edits.</source>
  <translation>Guardar cambios de la capa. Edición ▸ Deshacer revierte los cambios sin guardar.</translation>
</message>
<message>
  <source>Save the signature file for Maximum likelihood classification and Detect change. The training report lists the ROIs to correct.</source>
  <translation>Guarde el archivo de firmas para Clasificación por máxima verosimilitud y Detectar cambios entre dos fechas. El informe de entrenamiento enumera las ROI que deben corregirse.</translation>
</message>
<message>
  <source>Select a class, then add an ROI with Polygon or Grow.</source>
  <translation>Seleccione una clase y añada una ROI con Polígono o Expandir.</translation>
</message>
<message>
  <source>Select an image with the same bands as the training image, and a signature file from Train signatures, ArcGIS, GRASS or SAGA.</source>
  <translation>Seleccione una imagen con las mismas bandas que la de entrenamiento y un archivo de firmas de Entrenar firmas, ArcGIS, GRASS o SAGA.</translation>
</message>
<message>
  <source>Select an image. For a satellite product or band files, run Prepare an image first.</source>
  <translation>Seleccione una imagen. Para un producto satelital o archivos de banda, ejecute antes Preparar una imagen.</translation>
</message>
<message>
  <source>Select one multiband image or several band files. Then select the ROI layer and the field that contains the class code or name. Digitise at least three ROIs per class, distributed across the image.</source>
  <translation>Seleccione una imagen multibanda o varios archivos de banda. Después seleccione la capa de ROI y el campo que contiene el código o el nombre de clase. Digitalice al menos tres ROI por clase, repartidas por la imagen.</translation>
</message>
<message>
  <source>Select the Class field of the ROI layer.</source>
  <translation>Seleccione el Campo de clase de la capa de ROI.</translation>
</message>
<message>
  <source>Select the band combination to display.</source>
  <translation>Seleccione la combinación de bandas que se muestra.</translation>
</message>
<message>
  <source>Select the class in the after image.</source>
  <translation>Seleccione la clase en la imagen posterior.</translation>
</message>
<message>
  <source>Select the class in the before image.</source>
  <translation>Seleccione la clase en la imagen anterior.</translation>
</message>
<message>
  <source>Select the class of this pixel.</source>
  <translation>Seleccione la clase de este píxel.</translation>
</message>
<message>
  <source>Select the map to assess.</source>
  <translation>Seleccione el mapa que se evalúa.</translation>
</message>
<message>
  <source>Selected by cross-validation</source>
  <translation>Según la validación cruzada</translation>
</message>
<message>
  <source>Semi-supervised training on the image. The ROIs keep at least half of the total weight.</source>
  <translation>Entrenamiento semisupervisado sobre la imagen. Las ROI conservan al menos la mitad del peso total.</translation>
</message>
<message>
  <source>Set the number of clusters to two or three times the number of classes that you need. Then inspect the map, and name and merge the clusters with Merge classes and clean up.</source>
  <translation>Indique un número de clústeres dos o tres veces mayor que el de clases que necesita. Después examine el mapa, y nombre y fusione los clústeres con Fusionar clases y depurar.</translation>
</message>
<message>
  <source>Sets cloud and cloud shadow to nodata, using Landsat QA_PIXEL, Sentinel-2 SCL or the equivalent band.</source>
  <translation>Marca las nubes y sus sombras como sin datos, mediante QA_PIXEL de Landsat, SCL de Sentinel-2 o la banda equivalente.</translation>
</message>
<message>
  <source>Several scenes are mosaicked. Each pixel comes from the first scene that is cloud-free there, so list the best scene first. For change detection, prepare each date separately.</source>
  <translation>Varias escenas se unen en mosaico. Cada píxel procede de la primera escena sin nubes en ese punto, así que ponga primero la mejor escena. Para la detección de cambios, prepare cada fecha por separado.</translation>
</message>
<message>
  <source>Shortwave infrared</source>
  <translation>Infrarrojo de onda corta</translation>
</message>
<message>
  <source>Showing the after image.</source>
  <translation>Se muestra la imagen posterior.</translation>
</message>
<message>
  <source>Showing the before image.</source>
  <translation>Se muestra la imagen anterior.</translation>
</message>
<message>
  <source>Signature file</source>
  <translation>Archivo de firmas</translation>
</message>
<message>
  <source>Signature file (after image)</source>
  <translation>Archivo de firmas (imagen posterior)</translation>
</message>
<message>
  <source>Signature file (before image)</source>
  <translation>Archivo de firmas (imagen anterior)</translation>
</message>
<message>
  <source>Signature files</source>
  <translation>Archivos de firmas</translation>
</message>
<message>
  <source>Simulated ROIs</source>
  <translation>ROI simuladas</translation>
</message>
<message>
  <source>Simulated after image</source>
  <translation>Imagen posterior simulada</translation>
</message>
<message>
  <source>Simulated before image</source>
  <translation>Imagen anterior simulada</translation>
</message>
<message>
  <source>Simulated change reference points</source>
  <translation>Puntos de referencia de cambio simulados</translation>
</message>
<message>
  <source>Simulated districts</source>
  <translation>Distritos simulados</translation>
</message>
<message>
  <source>Simulated reference points</source>
  <translation>Puntos de referencia simulados</translation>
</message>
<message>
  <source>Skip</source>
  <translation>Omitir</translation>
</message>
<message>
  <source>Smaller regions of change are set to no change.</source>
  <translation>Las regiones de cambio más pequeñas se marcan como sin cambio.</translation>
</message>
<message>
  <source>Smoothing</source>
  <translation>Suavizado</translation>
</message>
<message>
  <source>Spectral angle</source>
  <translation>Ángulo espectral</translation>
</message>
<message>
  <source>Spectral change</source>
  <translation>Cambio espectral</translation>
</message>
<message>
  <source>Spectral indices</source>
  <translation>Índices espectrales</translation>
</message>
<message>
  <source>Spectral profiles appear here.</source>
  <translation>Aquí aparecen los perfiles espectrales.</translation>
</message>
<message>
  <source>Start labelling</source>
  <translation>Empezar a etiquetar</translation>
</message>
<message>
  <source>Stop labelling</source>
  <translation>Dejar de etiquetar</translation>
</message>
<message>
  <source>Stratification map</source>
  <translation>Mapa de estratificación</translation>
</message>
<message>
  <source>Student's t</source>
  <translation>t de Student</translation>
</message>
<message>
  <source>Suspect ROIs</source>
  <translation>ROI sospechosas</translation>
</message>
<message>
  <source>Tabulates the area in hectares of each class or transition in each zone.</source>
  <translation>Tabula la superficie en hectáreas de cada clase o transición en cada zona.</translation>
</message>
<message>
  <source>Target standard error</source>
  <translation>Error estándar objetivo</translation>
</message>
<message>
  <source>The 14 confidence levels of ArcGIS. Level 1 is the closest to the class mean.</source>
  <translation>Los 14 niveles de confianza de ArcGIS. El nivel 1 es el más próximo a la media de la clase.</translation>
</message>
<message>
  <source>The ROI is outside the valid area of the layer's CRS.</source>
  <translation>La ROI está fuera del área válida del SRC de la capa.</translation>
</message>
<message>
  <source>The a priori probability of each class. Set the table or the file in the advanced parameters.</source>
  <translation>La probabilidad a priori de cada clase. Indique la tabla o el archivo en los parámetros avanzados.</translation>
</message>
<message>
  <source>The archive, directory, metadata file or any band file of each product.</source>
  <translation>El archivo comprimido, el directorio, el archivo de metadatos o cualquier archivo de banda de cada producto.</translation>
</message>
<message>
  <source>The area of interest. Only the pixels inside these polygons are processed.</source>
  <translation>El área de interés. Solo se procesan los píxeles situados dentro de estos polígonos.</translation>
</message>
<message>
  <source>The areas are based on pixel counts. For area estimates with confidence intervals, use Assess accuracy.</source>
  <translation>Las superficies se basan en recuentos de píxeles. Para obtener estimaciones de superficie con intervalos de confianza, use Evaluar la exactitud.</translation>
</message>
<message>
  <source>The band subset is stored in the signature file, so use the full image as the input of the classification.</source>
  <translation>El subconjunto de bandas se guarda en el archivo de firmas, así que use la imagen completa como entrada de la clasificación.</translation>
</message>
<message>
  <source>The class map or change map to assess.</source>
  <translation>El mapa de clases o de cambios que se evalúa.</translation>
</message>
<message>
  <source>The class names, if the class field contains codes.</source>
  <translation>Los nombres de las clases, si el campo de clase contiene códigos.</translation>
</message>
<message>
  <source>The classification of this date, consistent with the change map.</source>
  <translation>La clasificación de esta fecha, coherente con el mapa de cambios.</translation>
</message>
<message>
  <source>The confusion matrix, accuracies, and area estimates with confidence intervals.</source>
  <translation>La matriz de confusión, las exactitudes y las estimaciones de superficie con intervalos de confianza.</translation>
</message>
<message>
  <source>The default allocation gives rare classes enough points to estimate their accuracy and area.</source>
  <translation>La asignación predeterminada da a las clases poco frecuentes puntos suficientes para estimar su exactitud y su superficie.</translation>
</message>
<message>
  <source>The edits could not be saved, and remain in the edit buffer: {0}</source>
  <translation>No se han podido guardar los cambios, que siguen en el buffer de edición: {0}</translation>
</message>
<message>
  <source>The equivalent number of looks (ENL). If it is not set, it is estimated for each class.</source>
  <translation>El número equivalente de looks (ENL). Si no se indica, se estima para cada clase.</translation>
</message>
<message>
  <source>The example satellite products are in {0}. Next, run Prepare an image from the Processing Toolbox.</source>
  <translation>Los productos satelitales de ejemplo están en {0}. A continuación, ejecute Preparar una imagen desde la Caja de herramientas de Procesos.</translation>
</message>
<message>
  <source>The field "{0}" is limited to {1} bytes. Enter a shorter name.</source>
  <translation>El campo "{0}" está limitado a {1} bytes. Escriba un nombre más corto.</translation>
</message>
<message>
  <source>The field that contains the class of each ROI.</source>
  <translation>El campo que contiene la clase de cada ROI.</translation>
</message>
<message>
  <source>The field that contains the reference class, as a class code or class name of the map.</source>
  <translation>El campo que contiene la clase de referencia, como código o nombre de clase del mapa.</translation>
</message>
<message>
  <source>The field that contains the zone names. If it is not set, each feature is a zone, identified by its feature ID.</source>
  <translation>El campo que contiene los nombres de las zonas. Si no se indica, cada objeto es una zona, identificada por su ID de objeto.</translation>
</message>
<message>
  <source>The image to classify.</source>
  <translation>La imagen que se clasifica.</translation>
</message>
<message>
  <source>The layer filter may hide ROIs of this class. Clear the filter.</source>
  <translation>El filtro de la capa puede ocultar ROI de esta clase. Quite el filtro.</translation>
</message>
<message>
  <source>The layer of training regions of interest.</source>
  <translation>La capa de áreas de entrenamiento (regiones de interés).</translation>
</message>
<message>
  <source>The map from which the sample was drawn. Required only if it is not the input map, and the points have no stratum fields.</source>
  <translation>El mapa del que se extrajo la muestra. Solo se requiere si no es el mapa de entrada y los puntos no tienen campos de estrato.</translation>
</message>
<message>
  <source>The mask values or bits to exclude, such as "2,4" for Fmask or "bits 0-4" for Landsat. Not required for a product's quality band or for a binary mask (0 and one other value).</source>
  <translation>Los valores o bits de la máscara que se excluyen, como "2,4" para Fmask o "bits 0-4" para Landsat. No se requieren para la banda de calidad de un producto ni para una máscara binaria (0 y otro valor).</translation>
</message>
<message>
  <source>The maximum number of Gaussian mixture components per class. The number is selected from the training pixels.</source>
  <translation>El número máximo de componentes de la mezcla gaussiana por clase. El número se selecciona a partir de los píxeles de entrenamiento.</translation>
</message>
<message>
  <source>The model and the other settings are selected by cross-validation. To reproduce the results of ArcGIS, ENVI or GRASS, set Covariance estimator to Per class (standard maximum likelihood).</source>
  <translation>El modelo y los demás ajustes se seleccionan por validación cruzada. Para reproducir los resultados de ArcGIS, ENVI o GRASS, establezca Estimador de covarianza en Por clase (máxima verosimilitud estándar).</translation>
</message>
<message>
  <source>The output is reflectance with common band names, so that signatures apply across dates and sensors. Cloud, cloud shadow and fill pixels are nodata.</source>
  <translation>La salida es reflectancia con nombres de banda comunes, de modo que las firmas sirven para distintas fechas y sensores. Los píxeles de nube, de sombra de nube y de relleno quedan sin datos.</translation>
</message>
<message>
  <source>The pixel count and the area in hectares of each class.</source>
  <translation>El recuento de píxeles y la superficie en hectáreas de cada clase.</translation>
</message>
<message>
  <source>The pixel count and the area in hectares of each from-to class pair that occurs.</source>
  <translation>El recuento de píxeles y la superficie en hectáreas de cada par de clases origen-destino presente.</translation>
</message>
<message>
  <source>The point is outside the map. Skip it, or select the sampled map.</source>
  <translation>El punto está fuera del mapa. Omítalo o seleccione el mapa muestreado.</translation>
</message>
<message>
  <source>The posterior probability of the assigned class, from 0 to 1.</source>
  <translation>La probabilidad a posteriori de la clase asignada, de 0 a 1.</translation>
</message>
<message>
  <source>The preview starts when two classes have ROIs.</source>
  <translation>La vista previa se inicia cuando dos clases tienen ROI.</translation>
</message>
<message>
  <source>The prior probabilities and the smoothing default to the values that training recommends. To reproduce another program's classification from its signature file, set Smoothing to 0.</source>
  <translation>Las probabilidades a priori y el suavizado toman de forma predeterminada los valores que recomienda el entrenamiento. Para reproducir la clasificación de otro programa a partir de su archivo de firmas, establezca Suavizado en 0.</translation>
</message>
<message>
  <source>The reference image. For a change map, the before image.</source>
  <translation>La imagen de referencia. Para un mapa de cambios, la imagen anterior.</translation>
</message>
<message>
  <source>The same seed gives the same clusters.</source>
  <translation>La misma semilla da los mismos clústeres.</translation>
</message>
<message>
  <source>The same seed gives the same points.</source>
  <translation>La misma semilla da los mismos puntos.</translation>
</message>
<message>
  <source>The sample has no points. Clear its filter, or create a sample with New.</source>
  <translation>La muestra no tiene puntos. Quite su filtro o cree una muestra con Nueva.</translation>
</message>
<message>
  <source>The scale of the SAR pixel values. Automatic selects decibels if many values are negative, and intensity otherwise.</source>
  <translation>La escala de los valores de píxel SAR. Automático selecciona decibelios si hay muchos valores negativos, e intensidad en caso contrario.</translation>
</message>
<message>
  <source>The signatures that joint classification adapts to the after image (signature extension). Use them for the before image of the next image pair.</source>
  <translation>Las firmas que la clasificación conjunta adapta a la imagen posterior (extensión de firmas). Úselas para la imagen anterior del siguiente par de imágenes.</translation>
</message>
<message>
  <source>The standard error of the overall accuracy. 0.02 gives a 95 % confidence interval of about ± 4 percentage points.</source>
  <translation>El error estándar de la exactitud global. 0.02 da un intervalo de confianza del 95 % de unos ± 4 puntos porcentuales.</translation>
</message>
<message>
  <source>The total sample size. It is ignored if a target standard error is set.</source>
  <translation>El tamaño total de la muestra. Se ignora si se indica un error estándar objetivo.</translation>
</message>
<message>
  <source>The weight of neighbouring pixels in a Markov random field. 0 is per-pixel classification, and 1 is the weight that training recommends.</source>
  <translation>El peso de los píxeles vecinos en un campo aleatorio de Markov. 0 es la clasificación por píxel y 1 es el peso que recomienda el entrenamiento.</translation>
</message>
<message>
  <source>The weight of neighbouring pixels in a Markov random field. Post-classification comparison does not use it.</source>
  <translation>El peso de los píxeles vecinos en un campo aleatorio de Markov. La comparación posclasificación no lo usa.</translation>
</message>
<message>
  <source>The zones can be in any CRS, and can overlap. Features with the same name form one zone. Without a zone layer, the areas of the entire map are computed.</source>
  <translation>Las zonas pueden estar en cualquier SRC y solaparse. Los objetos con el mismo nombre forman una zona. Sin capa de zonas, se calculan las superficies de todo el mapa.</translation>
</message>
<message>
  <source>This plugin needs scipy, which is not installed. Install scipy in the Python environment of QGIS, and restart QGIS.</source>
  <translation>Este complemento requiere scipy, que no está instalado. Instale scipy en el entorno de Python de QGIS y reinicie QGIS.</translation>
</message>
<message>
  <source>To leave outlier pixels unclassified, set Reject fraction in the advanced parameters, for example to 0.01. A pixel that is nodata in any band is nodata in the output.</source>
  <translation>Para dejar sin clasificar los píxeles atípicos, establezca Fracción de rechazo en los parámetros avanzados, por ejemplo en 0.01. Un píxel sin datos en alguna banda queda sin datos en la salida.</translation>
</message>
<message>
  <source>Toggle date (F)</source>
  <translation>Alternar fecha (F)</translation>
</message>
<message>
  <source>Tolerance</source>
  <translation>Tolerancia</translation>
</message>
<message>
  <source>Train</source>
  <translation>Entrenar</translation>
</message>
<message>
  <source>Train and label</source>
  <translation>Entrenar y etiquetar</translation>
</message>
<message>
  <source>Train signatures</source>
  <translation>Entrenar firmas</translation>
</message>
<message>
  <source>Training areas (ROIs)</source>
  <translation>Áreas de entrenamiento (ROI)</translation>
</message>
<message>
  <source>Training report</source>
  <translation>Informe de entrenamiento</translation>
</message>
<message>
  <source>Transitions</source>
  <translation>Transiciones</translation>
</message>
<message>
  <source>Transitions to highlight</source>
  <translation>Transiciones que se resaltan</translation>
</message>
<message>
  <source>Treat pixels that are zero in all bands as valid data</source>
  <translation>Tratar como datos válidos los píxeles con cero en todas las bandas</translation>
</message>
<message>
  <source>Treat undeclared fill values as valid data</source>
  <translation>Tratar como datos válidos los valores de relleno no declarados</translation>
</message>
<message>
  <source>Two class maps: they are compared pixel by pixel (post-classification comparison).</source>
  <translation>Dos mapas de clases: se comparan píxel a píxel (comparación posclasificación).</translation>
</message>
<message>
  <source>Two images with a signature file: both dates are classified jointly, which avoids most false change. Signatures for the before image are sufficient.</source>
  <translation>Dos imágenes con archivo de firmas: ambas fechas se clasifican conjuntamente, lo que evita la mayoría de los falsos cambios. Bastan las firmas de la imagen anterior.</translation>
</message>
<message>
  <source>Two images without a signature file: the output is a binary change map. Optional training samples define which type of change to detect.</source>
  <translation>Dos imágenes sin archivo de firmas: la salida es un mapa de cambios binario. Las muestras de entrenamiento opcionales definen el tipo de cambio que se detecta.</translation>
</message>
<message>
  <source>Type another digit, or press Enter.</source>
  <translation>Escriba otra cifra o pulse Intro.</translation>
</message>
<message>
  <source>Type the class number of the outlined pixel.</source>
  <translation>Escriba el número de clase del píxel resaltado.</translation>
</message>
<message>
  <source>Uncertainty</source>
  <translation>Incertidumbre</translation>
</message>
<message>
  <source>Uncertainty shows where to add ROIs.</source>
  <translation>Incertidumbre muestra dónde añadir ROI.</translation>
</message>
<message>
  <source>Use labelled points from Draw a reference sample. Polygons are also accepted, but give no confidence intervals. Do not use the training ROIs as reference data.</source>
  <translation>Use puntos etiquetados de Extraer una muestra de referencia. También se admiten polígonos, pero no proporcionan intervalos de confianza. No use las ROI de entrenamiento como datos de referencia.</translation>
</message>
<message>
  <source>Use the extension .json, or .gsg for ArcGIS.</source>
  <translation>Use la extensión .json, o .gsg para ArcGIS.</translation>
</message>
<message>
  <source>Used for both images, unless a signature file is set for the after image.</source>
  <translation>Se usa para ambas imágenes, salvo que se indique un archivo de firmas para la imagen posterior.</translation>
</message>
<message>
  <source>Used only to compute the sample size from the target standard error.</source>
  <translation>Solo se usa para calcular el tamaño de la muestra a partir del error estándar objetivo.</translation>
</message>
<message>
  <source>Uses the valid bands of each pixel, as in scan-line gaps or partly cloudy stacks. If unchecked, these pixels are nodata.</source>
  <translation>Usa las bandas válidas de cada píxel, por ejemplo en huecos de líneas de barrido o en pilas de bandas parcialmente nubladas. Si no se marca, estos píxeles quedan sin datos.</translation>
</message>
<message>
  <source>With minimum distance or spectral angle, the rule images contain the distances or the angles.</source>
  <translation>Con mínima distancia o ángulo espectral, las imágenes de regla contienen las distancias o los ángulos.</translation>
</message>
<message>
  <source>Zonal areas report</source>
  <translation>Informe de superficies por zona</translation>
</message>
<message>
  <source>Zone field</source>
  <translation>Campo de zona</translation>
</message>
<message>
  <source>Zone layer</source>
  <translation>Capa de zonas</translation>
</message>
<message>
  <source>change detection,land cover,cross tabulation,transition matrix,deforestation,MAD,SAR</source>
  <translation>detección de cambios,cobertura del suelo,tabulación cruzada,matriz de transición,deforestación,MAD,SAR</translation>
</message>
<message>
  <source>confusion matrix,error matrix,kappa,validation,area estimation,Olofsson</source>
  <translation>matriz de confusión,matriz de error,kappa,validación,estimación de superficie,Olofsson</translation>
</message>
<message>
  <source>reclassify,group,sieve,minimum mapping unit,polygonize,forest loss</source>
  <translation>reclasificar,agrupar,filtrado,unidad mínima cartografiable,unidad mínima de mapeo,poligonizar,pérdida de bosque</translation>
</message>
<message>
  <source>stratified,random points,sampling,validation,ground truth,Olofsson</source>
  <translation>estratificado,puntos aleatorios,muestreo,validación,verdad terreno,Olofsson</translation>
</message>
<message>
  <source>supervised,land cover,MLC,training,ROI,signature,separability,gsg</source>
  <translation>supervisada,cobertura del suelo,MLC,entrenamiento,ROI,firma,separabilidad,gsg</translation>
</message>
<message>
  <source>supervised,land cover,land use,MLC,Mahalanobis,minimum distance,spectral angle</source>
  <translation>supervisada,cobertura del suelo,uso del suelo,MLC,Mahalanobis,mínima distancia,ángulo espectral</translation>
</message>
<message>
  <source>unsupervised,Iso Cluster,ISODATA,k-means,i.cluster,Gaussian mixture</source>
  <translation>no supervisada,Iso Cluster,ISODATA,k-medias,i.cluster,mezcla gaussiana</translation>
</message>
<message>
  <source>zonal histogram,tabulate area,hectares,districts,statistics</source>
  <translation>histograma zonal,tabular áreas,hectáreas,distritos,estadísticas</translation>
</message>
<message>
  <source>{0} cannot be {1}. Check the valid range, or that the file or layer exists.</source>
  <translation>{0} no puede ser {1}. Compruebe el intervalo válido o que el archivo o la capa existan.</translation>
</message>
<message>
  <source>{0} is missing.</source>
  <translation>Falta {0}.</translation>
</message>
</context>
</TS>
